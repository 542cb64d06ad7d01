sources += files(
  'geometry.c',
  'journal.c',
  'label.c',
  'marks.c',
  'parity.c',
  'plan.c',
  'seal.c',
  'superblock.c',
  'table.c',
  'takeover.c',
)
