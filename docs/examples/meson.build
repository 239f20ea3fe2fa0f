examples = [
  executable('forcing', 'forcing.cpp', dependencies: sluice_client, override_options: 'cpp_std=c++17'),
  executable('minimal', 'minimal.c', dependencies: sluice_client),
  executable('one_executable', 'one_executable.c', dependencies: sluice_client),
  executable('shallow_water', 'shallow_water.cpp', dependencies: sluice_client, override_options: 'cpp_std=c++17'),
]
