# All of the two programs but their main functions, so that tests can link it too.
tool_sources = files(
)

tools_dep = declare_dependency(
  link_with: static_library('tools', tool_sources, dependencies: braid_dep),
  dependencies: braid_dep,
)
