unit_tests = [
  'bench',
  'host',
  'drive_add',
  'drive_conduct',
  'stacking',
  'link',
  'bad_blocks',
  'drive',
  'levels',
  'member_change',
  'pacer',
  'plan',
  'records',
  'takeover',
  'worklist',
  'trace',
  'codec',
  'sim_model',
  'sim_print',
  'sim_scenario',
  'sim_seam',
  'options',
  'units',
  'claims',
  'config',
  'reactor',
  'real_seam',
  'runtime',
  'store_directory',
  'identify',
  'listener',
  'target_command',
  'target_controller',
  'target_pdu',
  'change',
  'failover',
  'rebuild',
  'upkeep',
  'map',
  'node',
  'placement',
  'session',
  'status',
  'advice',
  'events',
  'node_events',
  'set',
]

unit_main = static_library('unit_main', 'main.c', 'scratch.c', 'scripted_target.c', dependencies: [dependency('check'), braid_dep])

target_rig = static_library('target_rig', 'raw_host.c', 'target_rig.c', dependencies: braid_dep)

foreach name : unit_tests
  program = executable(
    name + '_test',
    name + '_test.c',
    link_with: [unit_main, target_rig],
    dependencies: [dependency('check'), tools_dep],
  )
  test(name, program, suite: 'unit', timeout: 300)
endforeach
