scenarios = [
  'blackout',
  'degraded-owner-crash',
  'hung-drive',
  'one-way-partition',
  'paused-owner',
  'planned-moves',
  'power-cut',
  'reference-failover',
  'store-outage',
]

foreach name : scenarios
  arguments = ['sim', files(name + '.txt'), '--runs', '3']
  test(name, braid_program, args: arguments, suite: 'sim', timeout: 300)
endforeach

test('seeds', braid_program, args: ['sim', '--runs', '50'], suite: 'sim', timeout: 900)

foreach name : ['repeats', 'catches', 'aborts']
  test(name, find_program('sim.sh'), args: [braid_program, name], suite: 'sim', timeout: 300)
endforeach

foreach name : ['shrinks', 'jobs', 'coverage']
  test(name, find_program('batch.sh'), args: [braid_program, name], suite: 'sim', timeout: 300)
endforeach
