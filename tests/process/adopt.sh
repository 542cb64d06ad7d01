#!/bin/bash
# An image is served at once and copied meanwhile. The copy outlives its owner, waits for a source
# that is missing or changed, leaves the source as it was, and releases it.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

image=$PWD/image
volume_is() { holds "volume(\"data\") | $1"; }
adopt() { braid volume adopt "$@"; }
is_free() { flock -n "$1" true; }

kill_owner() {
    signal_nodes KILL node2
    eventually volume_is '.state == "offline" and (.reason | test("only node2"))'
}

# reads_right OFFSET BYTES
reads_right() {
    braid volume read data - --offset "$1" --length "$2" | cmp -n "$2" -i "0:$1" - expected/data
}

new_cluster --empty
head -c 3M /dev/urandom >"$image"
truncate -s 12M "$image"
head -c $((4 * MiB + 777)) /dev/urandom >>"$image"
cp "$image" expected/data
truncate -s %512 expected/data
chmod a-w "$image"
sum=$(cksum <"$image")

step "refusals and a dry run change nothing"
: >empty
truncate -s 1G huge
drive=$(realpath "$BRAID_DIR/node2/drive1.img")
head -c 1M "$drive" >labelled
refused 2 'is not NODE:DEVICE' adopt data "$image"
refused 2 'is not NODE:DEVICE' adopt data node2:image
refused 1 'no node' adopt data "node9:$image"
refused 1 'control character' adopt data "node2:$image"$'\n'
refused 1 'No such file' adopt data "node2:$PWD/missing"
refused 1 'not a file or a block device' adopt data "node2:$PWD"
refused 1 'is empty' adopt data "node2:$PWD/empty"
refused 1 'free space' adopt data "node2:$PWD/huge"
refused 1 "drive node2:drive1" adopt data "node2:$drive"
refused 1 'label of a braid drive' adopt data "node2:$PWD/labelled"
refused 1 'is in use' flock "$image" braid volume adopt data "node2:$image"
prints 'blocks of 4096' adopt data "node2:$image" --block-size 4096 --dry-run
check '.volumes == []'
is_free "$image"

step "it serves what has not been copied"
braid cluster set rebuild-paused=true >/dev/null 2>&1
adopt data "node2:$image" --owner node1 >/dev/null
reads_right $((16 * MiB - 512)) 1536
check 'volume("data") | .owner == "node2" and .block_bytes == 512 and .adoption == "copying" and
    (.note | test("only as safe as node2:"))'
eventually volume_is '.activity == "adopt" and .hold == "paused" and .repair_done_bytes > 0'
! is_free "$image" || die "the source is not claimed"
ln -s "$image" alias
refused 1 'already being adopted' adopt other "node2:$image"
refused 1 'is in use' adopt other "node3:$PWD/alias"
refused 1 'still being copied' braid volume resize data +1M
refused 1 'still being copied' braid volume migrate data --raid 6
refused 1 'stays on node2' braid volume move data --to node1
refused 1 'stays on node2' braid node drain node2
refused 1 'stays on node2' braid node remove node2 --yes
head -c 5K /dev/urandom >piece
put data $((MiB + 512)) piece
put data $((13 * MiB)) piece

step "after its owner's death it waits for the same source"
kill_owner
mv "$image" original
restart
eventually holds 'any(.reasons[]; test("data.*cannot be read: No such file"))'
reads_right "$MiB" 8192
cp original "$image"
eventually volume_is '.adoption == "other-source"'
refused 1 'already being adopted' braid drive add "node2:$image" --wipe --yes
mv -f original "$image"
eventually volume_is '.adoption == "copying"'

step "without the source's node it serves what is copied, until that node is back"
refused 1 'does not lack its source' braid volume set data wait-for-source=false
kill_owner
braid volume set data wait-for-source=false >/dev/null 2>&1
eventually volume_is '.state != "offline" and .adoption == "no-source"'
reads_right "$MiB" 8192
put data $((13 * MiB + 512)) piece
reads_right $((13 * MiB)) 8192
refused 1 'never copied' braid volume read data - --offset $((2 * MiB + MiB / 2)) --length 4096
refused 1 'never copied' braid volume write data piece --offset $((2 * MiB))
refused 1 'not in service' braid volume set data wait-for-source=true
restart
eventually braid volume set data wait-for-source=true >/dev/null
eventually volume_is '.owner == "node2" and .adoption == "copying" and .state != "offline"'
reads_right $((2 * MiB + MiB / 2)) 4096

step "it goes on from where it was, and releases the source"
braid cluster set rebuild-paused=false rebuild-cap=1M >/dev/null
eventually volume_is ".activity == \"adopt\" and .repair_seconds_left > 0"
put data $((2 * MiB)) piece
kill_owner
restart
braid cluster set rebuild-cap=none >/dev/null
eventually volume_is '.adoption == "none" and .owner == "node1"'
is_free "$image"
[[ $(cksum <"$image") == "$sum" ]] || die "the source has changed"
await_health
refused 1 'no source' braid volume set data wait-for-source=false
braid volume resize data +2M >/dev/null
truncate -s +2M expected/data
kill_node node2
compare_all
restart
braid events --json | jq -se '[flatten[] | .kind | select(startswith("adoption"))] ==
    ["adoption-started", "adoption-finished"]' >/dev/null || die "wrong events: $(braid events)"

step "a deletion releases the source, and --wait sees an adoption out"
braid cluster set rebuild-paused=true >/dev/null 2>&1
refused 1 'paused' adopt other "node3:$image" --wait --timeout 900ms
braid volume delete other --yes >/dev/null
eventually is_free "$image"
braid cluster set rebuild-paused=false >/dev/null
prints 'is released' adopt other "node3:$image" --raid 1 --block-size 4096 --wait --timeout 60s
is_free "$image"
cp --no-preserve=mode "$image" expected/other
truncate -s %4096 expected/other
compare_all
