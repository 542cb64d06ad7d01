#!/bin/bash
# One failover under load in each way of running a node that the other tests leave out.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

case $2 in
two-cores)
    new_cluster --cores 2
    grep -qE '^cpus = [0-9]+,[0-9]+$' lab/node3/braid.conf
    ;;
ipv6)
    grep -qs '^0\{31\}1 ' /proc/net/if_inet6 || skip "this machine has no ::1"
    new_cluster --address ::1
    check "node(\"node1\").listen == [\"tcp://[::1]:$port\"]"
    ;;
libev)
    new_cluster
    braid down lab >/dev/null
    tee -a lab/node*/braid.conf <<<'io-uring = off' >/dev/null
    restart
    grep -q 'io_uring is switched off' lab/node1/braidd.log
    ;;
block-device)
    truncate -s 96M backing
    device=$(losetup --find --show --sector-size 4096 backing) || skip "no loop device can be had"
    undo+=("losetup --detach $device")
    mkdir -p lab/node2
    ln -s "$device" lab/node2/drive1.img
    new_cluster --drives 1 --drive-size 96M
    check '.drives[] | select(.node == "node2") | .members == 4 and .sector_bytes == 4096'
    ;;
*) die "there is no variant $2" ;;
esac

await_health
scribble vol3
start_load vol1 vol2
kill_node node1
scribble vol3
restart
await_health
end_load
verify_load

step "what was written reads back with one core, and without node4"
braid down lab >/dev/null
braid up lab --cores 1 --detach >/dev/null
grep -qE '^cpus = [0-9]+$' lab/node3/braid.conf
await_health
kill_node node4
compare_all
