sources += files(
  'host.c',
  'host_path.c',
  'link.c',
  'controller.c',
  'controller_admin.c',
  'controller_connect.c',
  'controller_features.c',
  'controller_notices.c',
  'controller_properties.c',
  'listener.c',
  'path.c',
  'subsystem.c',
)
