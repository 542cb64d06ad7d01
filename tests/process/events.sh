#!/bin/bash
# The record of events is the same everywhere, lasts, and is not flooded by many volumes.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# recorded FILTER: in FILTER, of("failover") gives the events of a kind.
recorded() {
    local events
    events=$(braid events --json) &&
        jq -e "def of(\$kind): map(select(.kind == \$kind)); $1" <<<"$events" >/dev/null
}
check_record() { recorded "$1" || die "the record does not have $1: $(braid events)"; }

refused 3 'holds no cluster' braid events --follow
refused 2 'not a whole number' braid events --after last
new_cluster --drive-size 256M --drives 2 --empty
braid volume create v --size 4M --owner node1 >/dev/null
braid events --follow --json >followed 2>follow.errors &

step "a change is recorded by the time that it is answered"
braid volume set v protected=true >/dev/null
check_record 'last | .kind == "volume-set" and .subject == "v" and (.unix_ms / 1000 - now | fabs) < 60'
refused 1 'protected' braid volume delete v --yes
check_record 'of("volume-deleted") == [] and (of("node-joined") | length) == 5'

step "a failover, with its duration"
kill_node node1
eventually recorded 'of("failover")[0] | .subject == "v" and .duration_ms > 0'
prints 'failover +v failed over from node1 to node[2-5], in [0-9.]+m?s$' braid events
restart
await_health
eventually recorded 'of("handover") != [] and of("node-up") != []'
check_record '(of("node-down") + of("node-up") | map(.subject)) == ["node1", "node1"]'
check_record 'map(.serial) == [range(1; length + 1)]'
eventually grep -q '"handover"' followed
jq -se 'map(.serial) == [range(1; length + 1)]' followed >/dev/null
prints 'cluster-created' bash -c 'braid events --follow | head -n 1'

step "it lasts through a power cut, and every node has it"
braid events --json >before
signal_nodes KILL node{1..5}
for node in node{1..5}; do eventually stopped "$node"; done
restart
for node in node{1..5}; do
    BRAID_SOCKET=lab/$node/admin.sock check_record ".[:$(jq length before)] == $(<before)"
done

step "a node with many volumes"
await_health
for number in {1..40}; do
    braid volume create "many$number" --size 1M --chunk 16K --owner node1 >/dev/null
done
serial=$(braid events --json | jq last.serial)
kill_node node1
eventually recorded ".[$serial:] | of(\"failover\") | map(1 + .more) | add == 41"
check_record ".[$serial:] | of(\"failover\") | length <= 16"
braid events --after "$serial" --json | jq -e "first.serial == $serial + 1" >/dev/null
