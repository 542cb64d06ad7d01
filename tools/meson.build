# All of the two programs but their main functions, so that tests can link it too.
tool_sources = files(
  'braid/await.c',
  'braid/client.c',
  'braid/command.c',
  'braid/down.c',
  'braid/exchange.c',
  'braid/help.c',
  'braid/hint.c',
  'braid/launch.c',
  'braid/list.c',
  'braid/local.c',
  'braid/options.c',
  'braid/ports.c',
  'braid/process_start.c',
  'braid/process_stop.c',
  'braid/report.c',
  'braid/scaffold.c',
  'braid/shape.c',
  'braid/starter.c',
  'braid/status.c',
  'braid/table.c',
  'braid/text_file.c',
  'braid/up.c',
  'braid/volume_change.c',
  'braid/volume_wait.c',
  'config.c',
  'ini_file.c',
  'units.c',
)

tools_dep = declare_dependency(
  link_with: static_library('tools', tool_sources, dependencies: braid_dep),
  dependencies: braid_dep,
)

braid_program = executable('braid', 'braid/main.c', dependencies: tools_dep, install: true)
