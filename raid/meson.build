sources += files(
  'bad_blocks.c',
  'geometry.c',
  'journal.c',
  'label.c',
  'marks.c',
  'parity.c',
  'plan.c',
  'ranges.c',
  'seal.c',
  'superblock.c',
  'table.c',
  'takeover.c',
)
