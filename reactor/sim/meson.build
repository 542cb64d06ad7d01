sources += files(
  'agenda.c',
  'device.c',
  'driver.c',
  'machine.c',
  'medium.c',
  'network.c',
  'sim.c',
  'store.c',
  'stream.c',
)
