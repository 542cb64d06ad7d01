#!/bin/bash
# A volume moves under load, and its new owner is its home.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster
start_load vol1
for node in node2 node3 node3 node1 node4; do
    step "to $node"
    braid volume move vol1 --to "$node" >/dev/null
    check "volume(\"vol1\") | .owner == \"$node\" and .home == \"$node\" and .state != \"offline\""
    sleep 0.2
done
end_load
verify_load
await_health

step "refusals"
refused 1 "no node 'node9'" braid volume move vol1 --to node9
refused 1 "no volume 'vol9'" braid volume move vol9 --to node2
kill_node node5
refused 1 'node5 is down' braid volume move vol1 --to node5
compare_all
restart
await_health
check 'volume("vol1").owner == "node4"'
