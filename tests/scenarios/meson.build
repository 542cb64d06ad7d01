scenarios = [
  'absent-node',
  'adopt',
  'adopt-bad-blocks',
  'adopt-contended',
  'adopt-map-lost',
  'adopt-source-away',
  'adopt-source-given-up',
  'back-end-cut',
  'blackout',
  'clock-drift',
  'cluster-shutdown',
  'confined',
  'create-and-delete',
  'crowded-core',
  'damaged-records',
  'degraded-owner-crash',
  'deposed-reader',
  'deposed-reservations',
  'drained-member-needed',
  'drained-owner-needed',
  'drive-dies-while-degraded',
  'drive-pulled',
  'exhausted-buffers',
  'fenced-writes',
  'file-system',
  'forced-start',
  'forwarding',
  'front-end-cut',
  'grow',
  'hosts-differ',
  'hung-drive',
  'hung-drive-rebuilt',
  'idle-drive-dies',
  'idle-member-dies',
  'idle-node-restarts',
  'late-drive-writes',
  'late-drive-writes-plain',
  'late-forwarded-then-direct',
  'late-forwarded-writes',
  'late-writes',
  'least-protected-first',
  'limits',
  'limits-forwarded',
  'limits-patience',
  'limits-preempted',
  'limits-rdma',
  'link-cuts',
  'local-copy',
  'lone-mirror-node',
  'long-drain',
  'migrate',
  'migrate-beside-reader',
  'migrate-cancelled',
  'migrate-deposed-owner',
  'migrate-destination-away',
  'migrate-destination-loses-blocks',
  'migrate-lost-blocks',
  'migrate-map-lost',
  'migrate-map-lost-early',
  'migrate-map-lost-erased',
  'migrate-map-lost-mirror',
  'migrate-map-lost-straggler',
  'migrate-offer-taken-back',
  'migrate-reservations',
  'migrate-resumes',
  'migrate-scrub-waits',
  'migrate-torn-writes',
  'migrate-too-many-losses',
  'migrate-without-store',
  'mirror-needs-store',
  'mixed-releases',
  'newcomer-lost-without-store',
  'node-removed',
  'numa',
  'one-way-partition',
  'own-drive-hangs',
  'paused-owner',
  'planned-moves',
  'power-cut',
  'racing-drains',
  'rdma-adapter-removed',
  'rdma-late-write',
  'rdma-paused-owner',
  'rdma-queue-errors',
  'read-error-during-resync',
  'read-error-in-torn-stripe',
  'read-errors',
  'rebalance',
  'rebalance-frees-owners',
  'rebalance-gives-way',
  'rebalance-joined',
  'reboot',
  'rebuild-resumes',
  'rebuild-twice',
  'reference-failover',
  'replace-keeps-redundancy',
  'reservations',
  'reservations-forwarded',
  'reservations-nfs',
  'reservations-rebuilt',
  'return-during-rebuild',
  'rolling-restart',
  'scraped-failover',
  'scrub-many-ranges',
  'scrub-mends',
  'scrub-reports',
  'shares',
  'silent-peer',
  'single-failover',
  'stale-mirror',
  'starved-nodes',
  'store-outage',
  'torn-block-read',
  'target-away',
  'tier-full',
  'tiers',
  'torn-blocks',
  'torn-in-two-mirrors',
  'trespassers',
  'write-behind-close',
]

sanitized = get_option('b_sanitize') != 'none'
slow_sim = ['sim', 'slow'] # under the sanitizers, only with --long

foreach name : scenarios
  arguments = ['sim', files(name + '.txt'), '--runs', sanitized ? '1' : '5']
  test(name, braid_program, args: arguments, suite: 'sim', timeout: 300)
endforeach

foreach name : [
  'map-lost',
  'map-lost-after-removal',
  'map-lost-degraded-mirror',
  'map-lost-stale-mirror',
  'map-lost-while-away',
  'map-lost-with-nodes',
  'map-rolled-back',
]
  test(name, braid_program, args: ['sim', files(name + '.txt'), '--runs', '2'], suite: 'sim')
endforeach

arguments = ['sim', files('map-lost-slow-drives.txt'), '--runs', '1']
test('map-lost-slow-drives', braid_program, args: arguments, suite: slow_sim, timeout: 300)

# Few seeds meet their races.
foreach name : [
  'crash-in-promotion',
  'newcomer-dies-in-promotion',
  'store-revision-reused',
  'unsettled-read',
]
  arguments = ['sim', files(name + '.txt'), '--runs', sanitized ? '10' : '40']
  test(name, braid_program, args: arguments, suite: 'sim', timeout: 300)
endforeach

# The larger set reaches every coverage mark, and takes too long under the sanitizers.
seeds = sanitized ? ['50'] : ['250', '--require-coverage']
test('seeds', braid_program, args: ['sim', '--runs', seeds], suite: 'sim', timeout: 900, priority: 1)

test('large', find_program('sim.sh'), args: [braid_program, 'large'], suite: slow_sim, timeout: 900)

foreach name : ['repeats', 'catches', 'partitions', 'failbacks', 'front-ends', 'volumes', 'aborts']
  suite = name in ['repeats', 'partitions', 'failbacks', 'front-ends'] ? slow_sim : 'sim'
  test(name, find_program('sim.sh'), args: [braid_program, name], suite: suite, timeout: 300)
endforeach

foreach name : ['completion', 'spreads']
  arguments = [braid_program, name]
  test('rebuild-' + name, find_program('rebuild.sh'), args: arguments, suite: slow_sim, timeout: 300)
endforeach

foreach name : ['shrinks', 'jobs', 'coverage']
  test(name, find_program('batch.sh'), args: [braid_program, name], suite: slow_sim, timeout: 300)
endforeach
test('mutations', find_program('../../tools/mutate'), args: ['--apply-only'], suite: 'sim')

foreach name : ['checks', 'moves', 'blocks', 'exports', 'refusals', 'rdma']
  arguments = [braid_program, name]
  test('replay-' + name, find_program('replay.sh'), args: arguments, suite: 'sim', timeout: 300)
endforeach
