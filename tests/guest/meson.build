foreach name : ['commands', 'drives', 'failover', 'launcher', 'rebuild']
  test(
    name,
    find_program(name + '_test'),
    args: braid_program,
    depends: braidd_program,
    suite: 'guest',
    timeout: 1200,
  )
endforeach

wrong_key = executable(
  'wrong_key',
  'wrong_key.c',
  link_with: [unit_main, target_rig],
  dependencies: [dependency('check'), tools_dep],
)
test(
  'rdma',
  find_program('rdma_test'),
  args: braid_program,
  depends: [braidd_program, wrong_key, unit_programs['rdma_contract']],
  suite: 'guest',
  priority: 1,
  timeout: 1200,
)

test(
  'reboot',
  find_program('reboot_test'),
  args: braid_program,
  depends: [braidd_program, descriptions],
  suite: 'long',
  is_parallel: false,
  timeout: 1800,
)

foreach name, script : {
  'migration': 'migration_test',
  'numa': 'numa_test',
  'ocfs2-guests': 'ocfs2_test',
  'nfs-guests': 'nfs_test',
  'acceptance': 'acceptance_test',
}
  test(
    name,
    find_program(script),
    args: braid_program,
    depends: braidd_program,
    suite: 'long',
    is_parallel: false,
    timeout: 1800,
  )
endforeach
