poke = executable('poke', 'poke.c', dependencies: braid_dep)
plain_fs = executable('plain_fs', 'plain_fs.c', dependencies: tools_dep)

# Each name, with its script and what that takes after the directory of the programs.
process_tests = {
  'usage': ['usage.sh'],
  'up': ['up.sh'],
  'ram': ['ram.sh'],
  'install': ['install.sh', meson.project_build_root()],
  'converged': ['converged.sh'],
  'volumes': ['volumes.sh'],
  'many-volumes': ['many_volumes.sh'],
  'lifecycle': ['lifecycle.sh'],
  'etcd': ['etcd.sh'],
  'events': ['events.sh'],
  'monitoring': ['monitoring.sh'],
  'doctor': ['doctor.sh'],
  'fs-mounts': ['fs_mounts.sh', plain_fs.full_path()],
  'fs-ocfs2': ['fs_ocfs2.sh'],
  'fs-scale': ['fs_scale.sh'],
  'transfer': ['transfer.sh'],
  'bench': ['bench.sh'],
  'benchmark': ['benchmark.sh'],
  'move': ['move.sh'],
  'volume-limits': ['volume_limits.sh'],
  'migrate': ['migrate.sh'],
  'adopt': ['adopt.sh'],
  'objectives': ['objectives.sh'],
  'maintenance': ['maintenance.sh'],
  'rebalance': ['rebalance.sh'],
  'drive-add': ['drive_add.sh'],
  'network-drives': ['network_drives.sh'],
  'failover': ['failover.sh'],
  'trace': ['trace.sh'],
  'security': ['security.sh'],
  'catch-up': ['catch_up.sh'],
  'levels': ['levels.sh'],
  'forced-start': ['forced_start.sh'],
  'power-cut': ['power_cut.sh'],
  'recover': ['recover.sh'],
  'frozen-owner': ['frozen_owner.sh'],
  'chaos': ['chaos.sh'],
  'recent-stripes': ['recent_stripes.sh'],
  'two-cores': ['variant.sh', 'two-cores'],
  'ipv6': ['variant.sh', 'ipv6'],
  'libev': ['variant.sh', 'libev'],
  'block-device': ['variant.sh', 'block-device'],
  'bad-start': ['bad_start.sh'],
  'bad-bytes': ['bad_bytes.sh', poke.full_path()],
  'full-disk': ['full_disk.sh'],
}

if get_option('b_sanitize') == 'none'
  process_tests += {'package': ['package.sh']}
endif

# tools/check repeats these under the sanitizers only with --long. Chaos meets the same code.
slow = [
  'benchmark',
  'catch-up',
  'failover',
  'forced-start',
  'frozen-owner',
  'fs-scale',
  'full-disk',
  'ipv6',
  'levels',
  'many-volumes',
  'power-cut',
  'recent-stripes',
  'transfer',
  'volumes',
]

foreach name, words : process_tests
  test(
    name,
    find_program(words[0]),
    args: [meson.project_build_root() / 'tools', words.get(1, [])],
    depends: [braid_program, braidd_program, descriptions, poke, plain_fs],
    suite: name in slow ? ['process', 'slow'] : 'process',
    timeout: 300,
  )
endforeach
