config_lib = static_library(
  'config',
  'groups.cpp',
  'key_advice.cpp',
  'keys.cpp',
  'load.cpp',
  'settings.cpp',
  'shell_words.cpp',
  'streams.cpp',
  override_options: 'optimization=1',
  dependencies: [protocol, dependency('yaml-cpp', include_type: 'system')],
)
config = declare_dependency(link_with: config_lib, dependencies: protocol)

install_data('sluice.schema.json')
install_subdir('examples', install_dir: get_option('datadir') / 'sluice')
