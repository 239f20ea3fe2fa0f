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
  'parser/reloading.cpp',
  'parser/settings.cpp',
  'parser/shell_words.cpp',
  'parser/streams.cpp',
  override_options: ['optimization=1', 'unity_size=14'],
  dependencies: [protocol, json, dependency('yaml-cpp', include_type: 'system')],
)
config = declare_dependency(link_with: config_lib, dependencies: protocol)

# XIOS's XML, for `sluice check` and the XIOS binding.
xios_attributes = files('xios/attributes.txt')
configure_file(input: 'xios/attribute_text.hpp.in', output: 'attribute_text.hpp', configuration: {'TABLE': import('fs').read(xios_attributes[0])})
xios_config_lib = static_library(
  'xios-config',
  'xios/attribute_table.cpp',
  'xios/calendar.cpp',
  'xios/check.cpp',
  'xios/definitions.cpp',
  'xios/enabled_files.cpp',
  'xios/formula.cpp',
  'xios/values.cpp',
  'xios/xml_reader.cpp',
  override_options: 'optimization=1',
  dependencies: [protocol, dependency('pugixml', include_type: 'system')],
)
xios_config = declare_dependency(link_with: xios_config_lib, dependencies: protocol)

install_subdir('examples', install_dir: get_option('datadir') / 'sluice')
