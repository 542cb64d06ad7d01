#!/bin/bash
# After an owner's crash, only the stripes that were being written are repaired, however many
# regions are dirty.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# Whole stripes: a smaller write reads each member first, so a frozen one stops it before it tears.
load_depth=16 load_size=384K
stripes_max=$load_depth

stripes_repaired() {
    awk '/recomputing the parity of/ { sub(/.*parity of /, ""); sum += $1 } END { print sum + 0 }' \
        lab/node*/braidd.log
}

braid up lab --port "$port" --drives 1 --drive-size 40G --empty --detach >/dev/null
braid volume create big --size 100G --owner node1 >/dev/null
await_health
start_load big

# Members finish what they were sent, so a crash alone seldom tears a stripe. One that is frozen
# meanwhile drops its part. Even so, the crash may fall between writes.
for try in {1..20}; do
    step "crash $try"
    signal_nodes STOP node4
    sleep 0.1
    signal_nodes KILL node1
    eventually stopped node1
    signal_nodes CONT node4
    await_loss_of node1
    eventually holds 'volume("big") | .state == "online" and .failures_tolerated == 1'
    restart
    braid volume move big --to node1 >/dev/null
    await_health
    (($(stripes_repaired) == 0)) || break
    sleep 0.3
done
repaired=$(stripes_repaired)
step "$repaired stripes were repaired"
((repaired > 0 && repaired <= stripes_max)) || die "from 1 to $stripes_max should have been"
! grep -E 'resyncing|after repairing' lab/node*/braidd.log || die "whole regions were repaired"

step "what was written reads back without a member"
kill_node node3
end_load
await_load
