config_lib = static_library(
  'config',
  'parser/common_keys.cpp',
  'parser/field_checks.cpp',
  'parser/field_keys.cpp',
  'parser/groups.cpp',
  'parser/json_schema.cpp',
  'parser/key_advice.cpp',
  'parser/keys.cpp',
  'parser/load.cpp',
  'parser/settings.cpp',
  'parser/shell_words.cpp',
  'parser/streams.cpp',
  override_options: ['optimization=1', 'unity_size=12'],
  dependencies: [protocol, json, dependency('yaml-cpp', include_type: 'system')],
)
config = declare_dependency(link_with: config_lib, dependencies: protocol)

install_subdir('examples', install_dir: get_option('datadir') / 'sluice')
