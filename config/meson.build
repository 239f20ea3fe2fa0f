config_lib = static_library(
  'config',
  'keys.cpp',
  'load.cpp',
  'settings.cpp',
  'streams.cpp',
  dependencies: [protocol, dependency('yaml-cpp', include_type: 'system')],
)
config = declare_dependency(link_with: config_lib, dependencies: protocol)
