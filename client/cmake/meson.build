package = {
  'VERSION': meson.project_version(),
  'LIBDIR': get_option('prefix') / get_option('libdir'),
  'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
  'BINDIR': get_option('prefix') / get_option('bindir'),
}
foreach name : ['sluice-config', 'sluice-config-version']
  configure_file(
    input: name + '.cmake.in',
    output: name + '.cmake',
    configuration: package,
    install_dir: get_option('libdir') / 'cmake/sluice',
  )
endforeach
