#!/bin/bash
# Every level finds silent damage, loses all that it can lose, is rebuilt by itself, and then serves
# from the members that were rebuilt.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

readonly MARK_OFFSET=$((5 * MiB + 12 * KiB))

volume_is() { holds "volume(\"$name\") | $1"; }
node_of_role() { braid volume show "$name" --json | jq -r ".members[$1].node"; }
mark() { head -c 4K < <(yes "marked block of $name" || true); }

# create NAME FLAG...: its owner holds no member, and every node has one drive.
create() {
    name=$1
    shift
    braid volume create "$name" --size 6M --owner node1 "$@" >/dev/null
    head -c 6M /dev/urandom >piece
    mark | dd of=piece bs=4K seek=$((MARK_OFFSET / 4096)) conv=notrunc status=none
    put "$name" 0 piece
}

delete() {
    braid volume delete "$name" --yes >/dev/null
    rm "expected/$name"
}

# Members hold hosts' data as it is, so the mark can be found in an image, and a byte of it changed.
damage_one_copy() {
    local image offset
    for image in lab/node*/drive1.img; do
        offset=$(grep -abo "marked block of $name" "$image" | tail -n 1) || continue
        printf X | dd of="$image" bs=1 seek="${offset%%:*}" conv=notrunc status=none
        return
    done
    die "no drive holds the mark"
}

# scrub_finds MISMATCHES REPAIRED [FLAG]
scrub_finds() {
    braid volume scrub "$name" --wait --json "${@:3}" >scrub.json || (($1 > $2))
    jq -e ".mismatches == $1 and .repaired == $2" scrub.json >/dev/null ||
        die "the scrub of $name did not find $1 and repair $2: $(<scrub.json)"
}

scrub_mends() {
    damage_one_copy
    scrub_finds 1 1
    compare_all
    scrub_finds 0 0
}

# It cannot tell which member is wrong, so it changes nothing until it is told to.
scrub_reports() {
    damage_one_copy
    scrub_finds 1 0
    jq -e --argjson at $MARK_OFFSET \
        '.ranges | length == 1 and (.[0] | .offset_bytes <= $at and $at < .offset_bytes + .length_bytes)' \
        scrub.json >/dev/null || die "the scrub of $name did not name the range: $(<scrub.json)"
    scrub_finds 1 1 --repair
    scrub_finds 0 0
    mark >piece
    put "$name" $MARK_OFFSET piece
}

# lose ROLE...: kills their nodes, which must leave the volume with nothing to spare.
lose() {
    local role nodes=()
    for role; do nodes+=("$(node_of_role "$role")"); done
    signal_nodes KILL "${nodes[@]}"
    eventually volume_is ".state == \"degraded\" and .failures_tolerated == 0 and
        ([.members[] | select(.state != \"online\")] | length == $#)"
    compare_all
}

# survive 'ROLE...' 'ROLE...': loses the first roles, and once they have been rebuilt, the second.
# shellcheck disable=SC2086 # each is a list
survive() {
    lose $1
    scribble "$name"
    braid cluster set rebuild-after=100ms >/dev/null
    scribble "$name"
    eventually volume_is '.state == "online" and .failures_tolerated == .parity'
    braid cluster set rebuild-after=1h >/dev/null
    lose $2
    scribble "$name"
    restart
    await_health
    scrub_finds 0 0
    compare_all
    delete
}

new_cluster --nodes 10 --drives 1 --empty

step "RAID 1"
create two-copies --raid 1
scrub_reports
survive 0 1
create three-copies --raid 1 --parity 2 --block-size 512
scrub_mends
survive '0 1' '1 2'

step "RAID 10"
create mirrors --raid 10 --chunk 16K
scrub_reports
survive '0 3' '1 2'

step "RAID 5"
create single --raid 5 --data 4 --chunk 64K
scrub_reports
survive 2 0

step "RAID 6"
create double --raid 6 --data 2 --chunk 1M
scrub_mends
survive '0 2' '1 3'

step "an erasure code"
create triple --raid ec --data 3 --parity 3 --chunk 32K --block-size 512
scrub_mends
survive '0 1 4' '2 3 5'

step "RAID 0 waits for a lost member, and is copied off a working drive"
create stripes --raid 0 --data 3
first=$(node_of_role 0)
signal_nodes KILL "$first"
eventually volume_is '.state == "offline"'
restart
await_health
braid drive replace "$first:drive1" >/dev/null
scribble stripes
eventually volume_is ".state == \"online\" and .members[0].node != \"$first\""
kill_node "$first"
compare_all
