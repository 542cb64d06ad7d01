#!/bin/bash
# A volume changes its level, width and chunk under load. A migration can be planned, refused,
# paused and cancelled, waits for a new member that is missing, and outlives its owner.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

volume_is() { holds "volume(\"data\") | $1"; }
migrate() { braid volume migrate data "$@"; }
set_cluster() { braid cluster set "$@" >/dev/null; }
free_bytes() { braid status --json | jq '[.drives[].free_bytes] | add'; }
await_members() { eventually holds "[.drives[].members] | add == $1"; }

# become FILTER FLAG...
become() {
    migrate "${@:2}" --wait --timeout 60s --json 2>/dev/null >migrated.json
    jq -e --arg uuid "$uuid" "$1 and .uuid == \$uuid and .nsid == 1 and .migration.state == \"none\"" \
        migrated.json >/dev/null || die "${*:2} gave: $(<migrated.json)"
}

scrub_is_clean() {
    braid volume scrub data --wait --json | jq -e '.mismatches == 0' >/dev/null
}

new_cluster --nodes 6 --drives 2 --empty
uuid=$(braid volume create data --size 12M --owner node1 --json | jq -r .uuid)
head -c 9M /dev/urandom >piece
put data 0 piece

step "refusals and a dry run change nothing"
before=$(free_bytes)
refused 1 'no volume' braid volume migrate nothing --raid 6
refused 1 'is not migrating' migrate --cancel
refused 2 'leave out' migrate --cancel --raid 6
refused 2 'only mirrors' migrate --copies 3
refused 1 'a chunk cannot be' migrate --chunk 48K
prints 'nothing to move' migrate --raid 5 --chunk 128K
prints 'at most 12M' migrate --raid 6 --dry-run
planned=$(migrate --raid 6 --dry-run --json | jq .migration.space_bytes)
braid volume create large --size 100M --data 5 --failure-domain drive >/dev/null
refused 1 'too little free space' braid volume migrate large --raid 1
braid volume delete large --yes >/dev/null
await_members 4
(($(free_bytes) == before)) || die "space is missing"

step "a paused migration takes the planned space, and is cancelled"
set_cluster rebuild-paused=true 2>/dev/null
migrate --raid 6 >/dev/null
(($(free_bytes) == before - planned)) || die "it does not take the $planned bytes of its plan"
check '(.volumes | length) == 1 and ([.nodes[].volumes] | add) == 1'
refused 1 'is migrating' migrate --raid 10
refused 1 'is migrating' braid volume resize data +1M
refused 1 'paused' migrate --wait --timeout 1s
scribble data
migrate --cancel >/dev/null
await_members 4
check 'volume("data") | .raid == "5" and .migration.state == "none"'
set_cluster rebuild-paused=false
compare_all

step "it waits for a missing member, and outlives its owner"
set_cluster rebuild-cap=256K
migrate --raid 6 --drives node2:drive2,node3:drive2,node4:drive2,node5:drive2,node6:drive2 >/dev/null
eventually volume_is '.migration.done_bytes > 0'
kill_node node6
eventually holds 'any(.reasons[]; test("migration of volume data stands still.*node6:drive2"))'
scribble data
restart
eventually volume_is '.migration.state == "running"'
kill_node node1
check 'volume("data") | .raid == "5" and .migration.raid == "6"'
scribble data
restart
set_cluster rebuild-cap=none
become '.raid == "6" and .data == 3 and .home == "node1"'
await_health
compare_all
scrub_is_clean

step "levels, widths and chunks under load"
start_load data
become '.raid == "10" and .data == 3 and .parity == 1' --raid 10
become '.raid == "ec" and .data == 2 and .parity == 3' --raid ec --data 2 --parity 3 --chunk 16K
become '.raid == "1" and .parity == 2 and .chunk_bytes == 16384' --raid 1 --copies 3
become '.raid == "5" and .data == 4 and .chunk_bytes == 262144' --raid 5 --data 4 --chunk 256K
become '.owner == "node4" and all(.members[]; .node == "node4")' --raid 1 --confine-to node4
become '.owner == "node2" and .objectives.confined_to == "" and .failure_domain == "node"' \
    --raid 5 --data 4 --owner node2
end_load
verify_load
scrub_is_clean
await_members 5
kill_node "$(jq -r '.members[0].node' migrated.json)"
compare_all

step "the events tell of one volume"
braid events --json | jq -se '[flatten[] | select(.subject == "data") | .kind] as $kinds |
    def count($kind): [$kinds[] | select(. == $kind)] | length;
    [count("migration-started", "migration-cancelled", "migration-finished", "volume-created",
        "volume-deleted", "volume-moved", "rebuild-finished")] == [8, 1, 7, 1, 0, 0, 0]' >/dev/null ||
    die "the events are wrong: $(braid events)"
