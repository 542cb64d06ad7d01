sources += files(
  'address.c',
  'layout.c',
  'messages.c',
  'problem.c',
  'uuid.c',
)
