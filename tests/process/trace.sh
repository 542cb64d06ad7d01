#!/bin/bash
# Live nodes record a failover under load, and their traces replay. Recording never harms a node.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"
ulimit -c 0

logged() { grep -q "$2" "lab/$1/braidd.log"; }

step "two-core nodes record a failover under load"
new_cluster --cores 2 --trace
for _ in {1..4096}; do printf 'a-secret-of-host'; done >secret
put vol1 0 secret
put vol3 0 secret
start_load vol1 vol2
kill_node node1
braid up lab --trace --detach >/dev/null
end_load
verify_load

step "the flight recorder writes on request"
signal_nodes USR1 node2
eventually logged node2 'the last control messages are in'
prints '^core 1: its last [1-9]' cat lab/node2/flight.log
prints 'node@0.* from @0.*: peer_changed' cat lab/node2/flight.log
grep -q nvme_request lab/node2/flight.log && die "the flight recorder keeps the I/O path"
braid down lab >/dev/null

step "the traces replay, alone and together, and hold no host data"
prints 'to the end of the recording' braid replay lab/node2/trace --check
prints 'cut short' braid replay lab/node1/trace.old --check
prints '[0-9]{5} steps match' braid replay lab/node*/trace lab/node1/trace.old --check
prints 'node3/link.* -> node./path.* network: write' \
  braid replay lab/node*/trace lab/node1/trace.old -e 'follow block vol3 0 write'
grep -q a-secret-of-host lab/node*/drive*.img # which nodes depends on the order of their joining
grep -qE 'secret-of|braidbv1' lab/node*/trace* && die "a trace holds host data"

step "a trace reaches its cap, one is emptied, and one has no place; the nodes serve on"
rm lab/node*/trace*
printf 'trace = capped\ntrace-max = 1M\n' >>lab/node1/braid.conf
echo 'trace = emptied' >>lab/node2/braid.conf
echo 'trace = drive1.img' >>lab/node3/braid.conf
restart
truncate -s 0 lab/node2/emptied
start_load vol1 vol2
eventually logged node1 'the trace ends here: it has reached its size cap'
end_load
verify_load
compare_all
eventually logged node2 'the trace ends here: Input/output error'
logged node3 'cannot write a trace to .*drive1.img: something else is there'
check 'all(.nodes[]; .state == "up") and all(.drives[]; .state == "ok")'
(($(stat -c %s lab/node1/capped) <= MiB)) || die "the trace is beyond its cap"
prints 'cut short' braid replay lab/node1/capped --check

step "the flight recorder writes on a crash"
signal_nodes ABRT node4
eventually stopped node4
prints 'drive_start' cat lab/node4/flight.log
