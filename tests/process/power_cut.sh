#!/bin/bash
# Stopping or killing every node keeps every acknowledged write.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# cut SIGNAL NODE...: the load's last requests wait through the outage, and then it reads back.
cut() {
    start_load vol1 vol2 vol3
    signal_nodes "$@"
    end_load
}

new_cluster
scribble vol4 vol5

step "down and up, under load"
start_load vol1 vol2 vol3
braid down lab >/dev/null
end_load
refused 3 'no node of lab is running' braid status
restart
verify_load
compare_all
await_health

step "all five are killed"
scribble vol4 vol5
cut KILL node{1..5}
restart
verify_load
compare_all
compare_without_each_node

step "four are killed while the fifth is down, and only they return at first"
kill_node node2
scribble vol4 vol5
cut KILL node1 node3 node4 node5
for node in node1 node3 node4 node5; do
    braidd --config "lab/$node/braid.conf" 2>>"lab/$node/braidd.log" &
done
verify_load
compare_all

step "the fifth returns"
restart
compare_without_each_node
