sources += files(
  'association.c',
  'handshake.c',
  'tcp_initiator.c',
  'tcp_initiator_receive.c',
  'tcp_wire.c',
  'tcp_wire_read.c',
  'tcp_wire_write.c',
  'target_queue.c',
  'tcp_target.c',
  'tcp_target_receive.c',
  'framed.c',
)
