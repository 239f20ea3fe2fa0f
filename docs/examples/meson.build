examples = [
  executable('forcing', 'forcing.cpp', dependencies: sluice_client, override_options: 'cpp_std=c++17'),
  executable('members', 'members.cpp', dependencies: sluice_client, override_options: 'cpp_std=c++17'),
  executable('minimal', 'minimal.c', dependencies: sluice_client),
  executable('one_executable', 'one_executable.c', dependencies: sluice_client),
  executable('shallow_water', 'shallow_water.cpp', dependencies: sluice_client, override_options: 'cpp_std=c++17'),
]
if has_fortran
  foreach name : ['minimal', 'shallow_water']
    executable(name + '_f', name + '.f90', dependencies: sluice_fortran, override_options: 'unity=off')
  endforeach
endif
