#!/bin/bash
# Volumes keep to their tiers, their node or their local copy, and move when those change.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

nodes_of() { echo "(volume(\"$1\") | [.members[].node] | sort)"; }
settled='all(.volumes[]; .state == "online" and .unmet_objective == "" and .owner == .home and
    all(.members[]; .newcomer == ""))'

step "tiers"
new_cluster --nodes 5 --drives 3 --empty
braid down lab >/dev/null
echo 'tier = 1' | tee -a lab/node[45]/braid.conf >/dev/null
restart
truncate -s 32M added.img
braid drive add "node5:$PWD/added.img" --tier cold >/dev/null
eventually holds '[.drives[].tier] | group_by(.) | map([.[0], length]) ==
    [["0", 9], ["1", 6], ["cold", 1]]'
prints 'node5:added .* cold +data' braid drive list

step "objectives"
braid volume create scratch --size 4M --data 2 --confine-to node1 >/dev/null 2>&1
braid volume create staged --size 4M --raid 1 --tier 1 --owner node1 >/dev/null
braid volume create saved --size 4M --raid 1 --tier 0 --local-copy --owner node2 >/dev/null 2>&1
check "$(nodes_of scratch) == [\"node1\", \"node1\", \"node1\"] and
    $(nodes_of staged) == [\"node4\", \"node5\"] and ($(nodes_of saved) | index(\"node2\"))"
prints 'scratch: .*will not outlive' braid status
for volume in scratch staged saved; do expect_zeroes $volume; done
scribble scratch staged saved

step "refusals"
refused 1 'confined to node1' braid volume move scratch --to node2
refused 1 'confined to node1' braid node drain node1
refused 1 'no drive inside node4' braid volume move saved --to node4
refused 1 'no drive is in tier hot' braid volume set staged tier=1,hot
refused 1 'only a mirror' braid volume set scratch confine-to=none local-copy=true
refused 2 'name is missing' braid volume create more --size 1M --tier 0,
refused 2 'cannot name a tier' braid drive set node1:drive1 tier=any

step "changes"
prints 'is where its objectives want it' braid volume set staged tier=1,cold
braid volume set staged confine-to=node3 --wait >/dev/null 2>&1
braid volume set scratch confine-to=none --wait >/dev/null 2>&1
braid volume move saved --to node3 >/dev/null 2>&1
drive=$(braid volume show saved --json | jq -r '.members[0].drive')
braid drive set "$drive" tier=cold >/dev/null 2>&1
eventually holds "$settled"
check "$(nodes_of staged) == [\"node3\", \"node3\"] and ($(nodes_of scratch) | unique | length) == 3
    and ($(nodes_of saved) | index(\"node3\")) and all(volume(\"saved\").members[]; .drive != \"$drive\")"
compare_all
await_health
