sources += files(
  'actor.c',
  'buffer.c',
  'core.c',
  'mailbox.c',
  'seam.c',
  'slab.c',
  'timer.c',
)
subdir('sim')
subdir('real')
