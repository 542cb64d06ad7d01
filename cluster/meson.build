sources += files(
  'store_directory.c',
)
