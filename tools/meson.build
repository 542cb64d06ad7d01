# All of the two programs but their main functions, so that tests can link it too.
tool_sources = files(
  'braid/client.c',
  'braid/command.c',
  'braid/exchange.c',
  'braid/help.c',
  'braid/hint.c',
  'braid/local.c',
  'braid/options.c',
  'units.c',
)

tools_dep = declare_dependency(
  link_with: static_library('tools', tool_sources, dependencies: braid_dep),
  dependencies: braid_dep,
)

braid_program = executable('braid', 'braid/main.c', dependencies: tools_dep, install: true)
