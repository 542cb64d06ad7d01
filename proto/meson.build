sources += files(
  'address.c',
  'frame.c',
  'codec.c',
  'layout.c',
  'messages.c',
  'print.c',
  'problem.c',
  'unpack.c',
  'uuid.c',
)
