if netcdf.found()
  subdir('bench')
endif
