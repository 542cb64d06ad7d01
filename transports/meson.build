sources += files(
  'tcp_wire.c',
  'tcp_wire_read.c',
  'tcp_wire_write.c',
)
