#!/bin/bash
# The store loses the cluster's map: under running nodes, and when no node remembers it.
# shellcheck source=tests/process/lib.sh
source "$(dirname "$0")/lib.sh"

gives() {
    local filter=$1 output
    shift
    output=$("$@" --json)
    jq -e "$filter" <<<"$output" >/dev/null || die "$* did not give $filter: $output"
}

# What a recovery must bring back.
lasting() {
    braid status --json | jq '{settings, drives: [.drives[] | {name, spare, tier}], volumes:
        [.volumes[] | {name, nsid, size_bytes, protected, objectives, home,
            drives: [.members[].drive]}]}'
}

await_lasting() {
    eventually holds 'all(.volumes[]; .state != "offline")'
    lasting | diff before - || die "the map has come back changed"
}

start_by_hand() {
    local node
    for node; do
        setsid -f braidd --config "lab/$node/braid.conf" 2>>"lab/$node/braidd.log"
    done
    for node; do eventually grep -q 'cluster recover' "lab/$node/braidd.log"; done
}

stop_all() {
    braid down lab >/dev/null
    truncate -s 0 lab/node*/braidd.log
}

new_cluster --nodes 4 --drives 1 --empty
for node in 1 2 3; do
    truncate -s 32M "added$node.img"
    braid drive add "node$node:$PWD/added$node.img" --tier cold >/dev/null
done
braid volume create first --size 6M --data 2 --owner node1 \
    --drives node2:drive1,node3:drive1,node4:drive1 >/dev/null
cp lab/store/map old-map
braid volume create second --size 6M --data 2 --owner node4 --tier cold \
    --drives node1:added1,node2:added2,node3:added3 >/dev/null
braid volume wait --all >/dev/null

step "a store that lives is left alone"
refused 1 'the store lives' braid cluster recover
mv lab/store away
refused 1 'nothing was changed, as the store cannot be read' braid cluster recover
mv away lab/store
await_health

step "a backup is private, and replaces only a backup"
gives '.volumes == 2 and .drives == 7' braid cluster backup backup
[[ $(stat -c %a backup) == 600 ]]
braid cluster backup backup >/dev/null
refused 1 'is no sound backup' braid cluster backup added1.img
refused 1 'is no backup' braid cluster recover --from lab/node1/braid.conf
head -c -1 backup >torn
refused 1 'is damaged' braid cluster recover --from torn
refused 2 'not NODE:DEVICE' braid cluster recover --device /dev/null

braid volume resize first 8M >/dev/null
braid cluster set rebuild-after=7m >/dev/null
lasting >before

step "the store is emptied, damaged and rolled back under load"
start_load first second
epochs=$(braid status --json | jq -c '[.volumes[].epoch]')
rm lab/store/map
gives '(.recovered | not) and all(.volumes[]; .prospect == "whole")' braid cluster recover --dry-run
[[ ! -e lab/store/map ]]
prints 'holds the map again' braid cluster recover
echo damaged >lab/store/map
gives '.recovered and .generation == 2' braid cluster recover
cp old-map lab/store/map
gives '.recovered and .copy_origin == "memory"' braid cluster recover --from backup
await_health
await_lasting
check "[.volumes[].epoch] == $epochs"
prints 'cluster-recovered' braid events --json
end_load
verify_load

step "no node remembers the map, and one stays dead"
stop_all
rm -r lab/store lab/node3/added-drives
start_by_hand node1
refused 1 'only 1 of 4 nodes answer' braid cluster recover
start_by_hand node2 node3
[[ ! -e lab/store/map ]]
prints 'node4 .*braidd does not run there' braid cluster recover --dry-run
prints 'second .* degraded +lacks node3:added3' braid cluster recover --dry-run
mv added3.img moved.img
gives '.recovered and .copy_origin == "drive" and [.volumes[].prospect] == ["degraded", "whole"]' \
    braid cluster recover --device "node3:$PWD/moved.img"
await_lasting
compare_all
restart
await_health

step "members are believed over a backup"
stop_all
rm lab/store/map
for image in lab/node*/drive1.img added[12].img moved.img; do
    for copy in 1 9; do
        dd if=/dev/zero of="$image" bs=256K seek=$copy count=1 conv=notrunc status=none
    done
done
refused 1 'the nodes run, but .*braid cluster recover' braid up lab --detach
refused 1 'no drive of node1 has a copy' braid cluster recover
gives '.copy_origin == "backup"' braid cluster recover --from backup
await_health
check "volume(\"first\").size_bytes == $((8 * MiB))"
compare_all
