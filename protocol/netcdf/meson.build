# Reading through netCDF-C, which the daemon and sluice-replay share.
protocol_netcdf = []
if netcdf.found()
  protocol_netcdf_lib = static_library('protocol-netcdf', 'header.cpp', 'values.cpp', dependencies: [protocol, netcdf])
  protocol_netcdf = declare_dependency(link_with: protocol_netcdf_lib, dependencies: [protocol, netcdf])
endif
