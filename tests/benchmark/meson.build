test(
  'benchmark',
  find_program('run'),
  suite: 'unit',
)
