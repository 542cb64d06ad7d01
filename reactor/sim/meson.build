sources += files(
  'agenda.c',
  'arena.c',
  'device.c',
  'driver.c',
  'machine.c',
  'medium.c',
  'network.c',
  'sim.c',
  'store.c',
  'stream.c',
)
