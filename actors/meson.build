sources += files(
  'host.c',
  'host_path.c',
  'link.c',
)
