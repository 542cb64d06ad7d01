#!/bin/bash
# A sixth node joins five, and takes its share under load. What has moved is counted on its drives.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

members() { braid status --json | jq -r '.volumes[] | .name + " " + .members[].drive' | sort; }

# Four blank drives like the others', and the same store.
start_node6() {
    mkdir node6
    truncate -s 32M node6/drive{1..4}.img
    sed -e 's/^name = .*/name = node6/' -e 's|^store = .*|store = dir://../lab/store|' \
        -e "s|^frontend = .*|frontend = tcp://127.0.0.1:$((port + 5))|" \
        -e "s|^backend = .*|backend = tcp://127.0.0.1:$((port + 6))|" \
        -e "s|^control = .*|control = tcp://127.0.0.1:$((port + 7))|" \
        lab/node5/braid.conf >node6/braid.conf
    braidd --config node6/braid.conf >node6/braidd.log 2>&1 &
    eventually holds '.health == "ok" and node("node6").drives == 4'
}

new_cluster
for volume in vol{1..5}; do
    head -c "$(size_of "$volume")" /dev/urandom >whole
    put "$volume" 0 whole
done
prints 'nothing to move' braid cluster rebalance
refused 1 'no rebalance is under way' braid cluster rebalance --stop
refused 2 'give only one' braid cluster rebalance --dry-run --wait
start_node6
members >before

step "a dry run, and a run that is stopped, move nothing"
prints 'would move 3 members, of at most 24M' braid cluster rebalance --dry-run
check 'all(.volumes[].members[]; .newcomer == "")'
braid cluster set rebuild-paused=true >/dev/null 2>&1
prints 'Moving 3 members' braid cluster rebalance
eventually holds '[.volumes[] | select(.rebalancing and .hold == "paused")] | length == 3'
prints 'rebalance .*paused' braid status
prints 'under way' braid cluster rebalance
refused 1 '3 volumes are moving' braid cluster rebalance --wait --timeout 100ms
braid cluster rebalance --stop >/dev/null
eventually holds 'all(.drives[] | select(.node == "node6"); .members == 0)'
braid cluster set rebuild-paused=false >/dev/null
await_health
members | cmp - before

step "the run does what the dry run says"
braid cluster rebalance --dry-run --json >planned.json
start_load "$(jq -r '.members[0].volume' planned.json)"
braid cluster rebalance --wait --timeout 60s --json >made.json
end_load
verify_load
jq -se '.[0] == .[1]' planned.json made.json >/dev/null
members | comm -13 before - | cmp - <(jq -r '.members[] | .volume + " " + .to' made.json | sort)

step "it is balanced, and at most 1.2 times the least has moved"
check '[.volumes[].members[].node] | group_by(.) | map(length) | sort == [3, 3, 3, 3, 4, 4]'
check 'all(.volumes[]; .state == "online" and [.owner] - [.members[].node] != [])'
# No node may end with under 3 of the 20 members of 8 MiB, so node6 must be given 3.
least=$((3 * 8 * MiB))
(($(members | comm -13 before - | wc -l) == 3)) || die "more than 3 members have moved"
moved=$(cat node6/drive?.img | tr -d '\0' | wc -c)
echo "node6 holds $moved bytes that are not zero, and the least is $least"
((moved * 10 >= least * 9 && moved * 10 <= least * 12)) || die "that is not within 0.9 to 1.2 times"
prints 'nothing to move' braid cluster rebalance
prints 'rebalance-finished|has moved its member' braid events
compare_all

step "an owner follows its new home"
braid volume move vol2 --to "$(braid volume show vol1 --json | jq -r .owner)" >/dev/null 2>&1
await_health
prints ' owner ' braid cluster rebalance --wait --timeout 60s
check '[.volumes[].owner] | unique | length == 5'

step "the moved members give the data of a lost node"
kill_node node1
compare_all
! grep -E 'Sanitizer|runtime error:|Assertion' node6/braidd.log || die "node6 has failed"
