package = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': get_option('includedir'),
  'BINDIR': get_option('bindir'),
  'PREFIX': get_option('prefix'),
}
foreach name : ['sluice-config', 'sluice-config-version']
  configure_file(
    input: name + '.cmake.in',
    output: name + '.cmake',
    configuration: package,
    install_dir: get_option('libdir') / 'cmake/sluice',
  )
endforeach
