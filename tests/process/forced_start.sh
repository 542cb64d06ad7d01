#!/bin/bash
# After a power cut that one node does not survive, a volume with torn stripes waits. Forced, it
# loses just the blocks that it listed, and only until they are rewritten.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

listed() { braid volume bad-blocks vol1 --json | jq -c '[.ranges[] | [.offset_bytes, .length_bytes]]'; }
lists() { [[ $(listed) == "$1" ]]; }
each_range() { jq -r '.[] | "\(.[0]) \(.[1])"' <<<"$1"; }
read_block() { braid volume read vol1 - --offset "$1" --length 4K; }

# compare_between START END
compare_between() {
    (($1 < $2)) || return 0
    braid volume read vol1 - --offset "$1" --length $(($2 - $1)) |
        cmp -n $(($2 - $1)) -i "0:$1" - expected/vol1 || die "vol1 is wrong from $1 to $2"
}

only_these_are_lost() {
    local offset length end=0
    while read -r offset length; do
        compare_between "$end" "$offset"
        refused 1 'cannot be reconstructed' read_block "$offset"
        refused 1 'cannot be reconstructed' read_block $((offset + length - 4 * KiB))
        end=$((offset + length))
    done < <(each_range "$1")
    compare_between "$end" "$(size_of vol1)"
}

new_cluster
head -c "$(size_of vol1)" /dev/urandom >whole
put vol1 0 whole
refused 1 'nothing to force' braid volume start vol1 --force --yes
prints 'no bad blocks' braid volume bad-blocks vol1
braid down lab >/dev/null
restart
await_health

step "the power fails while a region is dirty, and node5 stays dead"
head -c $((384 * KiB)) whole >piece
put vol1 $((9 * MiB)) piece
signal_nodes STOP node{1..5}
signal_nodes KILL node{1..5}
for node in node{1..4}; do
    eventually stopped "$node"
    braidd --config "lab/$node/braid.conf" 2>>"lab/$node/braidd.log" &
done
eventually holds 'volume("vol1") | .state == "offline" and (.reason | test("volume start"))'
eventually listed
doubt=$(listed)
[[ $doubt != '[]' ]] || die "nothing is in doubt"
refused 1 'add --force' braid volume start vol1
refused 1 'add --yes' braid volume start vol1 --force
check 'volume("vol1").state == "offline"'

step "forced, it loses what it listed"
prints 'in doubt' braid volume start vol1 --force --yes
eventually holds 'volume("vol1") | .state == "degraded" and .has_bad_blocks'
lists "$doubt" || die "it listed $doubt, and then $(listed)"
only_these_are_lost "$doubt"

step "the losses outlast the member's return, a failover and a restart"
restart
eventually holds 'all(.volumes[]; .state == "online")'
kill_node node1
eventually lists "$doubt"
braid down lab >/dev/null
restart
eventually holds 'all(.volumes[]; .state == "online" and .owner == .home)'
eventually lists "$doubt"
only_these_are_lost "$doubt"
check '.health == "warning"'

step "rewritten, they are whole again"
while read -r offset length; do
    head -c "$length" /dev/urandom >piece
    put vol1 "$offset" piece
done < <(each_range "$doubt")
eventually lists '[]'
compare_without_each_node
