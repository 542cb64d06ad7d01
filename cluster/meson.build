sources += files(
  'store_directory.c',
  'change.c',
  'detector.c',
  'enrol.c',
  'failover.c',
  'map.c',
  'map_check.c',
  'outlook.c',
  'placement.c',
  'status.c',
  'status_volume.c',
  'text.c',
)
