sources += files(
  'clock.c',
  'device.c',
  'log.c',
  'loop.c',
  'operations.c',
  'ring.c',
  'runtime.c',
  'socket.c',
  'stop_signal.c',
  'uring.c',
  'workers.c',
)
