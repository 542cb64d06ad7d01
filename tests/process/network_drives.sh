#!/bin/bash
# Network drives on a target that has reservations: the volumes of a second cluster.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"
PATH+=:/usr/sbin:/sbin

drive_is() { holds ".drives[] | select(.name == \"$1\") | $2"; }
jbof() { braid -C jbof "$@"; }
reservation_is() { jbof volume show "ns$1" | grep -q "$2"; }
is_unreserved() { ! reservation_is "$1" write-exclusive; }

new_cluster --nodes 3 --drives 1 --cores 2 --empty --trace
clusters+=(jbof)
braid up jbof --nodes 1 --drives 1 --drive-size 128M --port $((port + 5)) --empty --detach >/dev/null
for nsid in 1 2; do jbof volume create ns$nsid --size 24M --raid 0 --data 1 >/dev/null; done
url=nvme-tcp://127.0.0.1:$((port + 5))/$(jbof status --json | jq -r .subsystem)
truncate -s 24M ext4.img
mkfs.ext4 -q -b 4096 ext4.img
head -c 1M ext4.img | jbof volume write ns1 - >/dev/null

step "refusals"
refused 2 'names no node' braid drive add "$url/1"
refused 2 'lacks an NQN or a namespace id' braid drive add "node2:$url"
refused 1 'has no namespace 9' braid drive add "node2:$url/9"
refused 1 'cannot be reached.*admits nqn.2026-12.io.braid.drives:lab:node2' \
    braid drive add "node2:nvme-tcp://127.0.0.1:$((port + 9))/nqn.none/1"
refused 1 'is a volume of this cluster' \
    braid drive add "node2:nvme-tcp://127.0.0.1:$port/$(braid status --json | jq -r .subsystem)/1"
refused 1 'holds ext4.*--wipe' braid drive add "node2:$url/1"
jbof volume read ns1 - --length 1M | cmp -n $MiB - ext4.img
is_unreserved 1 || die "a refused namespace is reserved"

step "one is added, and one is listed in braid.conf"
prints '^node2:jbof-n1 is added' braid drive add "node2:$url/1" --wipe --yes
eventually reservation_is 1 write-exclusive
refused 1 'already in this cluster, as node2:jbof-n1' braid drive add "node2:$url/1" --wipe --yes
refused 1 'reserved by another node' braid drive add "node3:$url/1" --wipe --yes
echo "drive = listed:$url/2" >>lab/node3/braid.conf
kill_node node3
restart
eventually drive_is node3:listed '.state == "ok"'
tiers='[.drives[] | select(.tier != "0") | [.name, .tier]] | sort ==
    [["node2:jbof-n1", "1"], ["node3:listed", "1"]]'
check "$tiers"
refused 1 'no NVMe-oF target holds' \
    braid volume create vol1 --size 8M --drives node1:drive1,node2:jbof-n1,node3:listed
braid volume create vol1 --size 8M --raid 0 --drives node2:jbof-n1,node3:listed >/dev/null
scribble vol1
prints 'model: *braid' braid drive show node2:jbof-n1

step "its node is killed, and then the map is lost"
signal_nodes KILL node2
eventually stopped node2
prints 'steps match' braid replay lab/node2/trace --check
restart
await_health
compare_all
braid down lab >/dev/null
rm -r lab/store/*
for node in 1 2 3; do braidd --config lab/node$node/braid.conf 2>>lab/node$node/braidd.log & done
eventually braid cluster recover --yes
await_health
check "$tiers"
compare_all

step "it is replaced and removed"
braid drive replace node2:jbof-n1 --with node2:drive1 --wait >/dev/null
braid drive remove node2:jbof-n1 --wait >/dev/null
eventually is_unreserved 1
jbof volume read ns1 - --length 4M | cmp -n $((4 * MiB)) - /dev/zero
compare_all
