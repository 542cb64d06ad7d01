sources += files(
  'file.c',
  'format.c',
  'reader.c',
  'recorder.c',
)
