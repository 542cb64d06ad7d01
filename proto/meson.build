sources += files(
  'address.c',
  'frame.c',
  'layout.c',
  'messages.c',
  'problem.c',
  'uuid.c',
)
