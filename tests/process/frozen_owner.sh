#!/bin/bash
# A frozen owner is replaced, and changes nothing when it wakes.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster
scribble vol3

step "the owner freezes under load"
start_load vol1 vol2
signal_nodes STOP node1
await_loss_of node1
check '.answered_by != "node1"'
braid volume delete vol5 --yes >/dev/null
refused 3 'does not answer' braid --socket lab/node1/admin.sock status
scribble vol3
end_load
verify_load

step "newer data goes where its unfinished writes were bound"
head -c "$(size_of vol1)" /dev/urandom >newer
put vol1 0 newer

step "it wakes"
signal_nodes CONT node1
await_health
check '.volumes | length == 4'
compare_all
compare_without_each_node

step "down also stops a frozen node"
signal_nodes STOP node4
braid down lab 2>warnings >/dev/null
stopped node4
[[ ! -s warnings ]] || die "$(<warnings)"
