#!/bin/bash
# An owner dies under load and returns; then any other node may die, and nothing is lost.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster
scribble vol3 vol4 vol5

step "the owner is killed under load"
start_load vol1 vol2
kill_node node1
check '.health == "warning" and (.reasons | length > 0) and volume("vol1").epoch > 1'
eventually holds 'volume("vol2") | .state == "degraded" and .failures_tolerated == 0 and
    [.members[] | select(.state != "online") | .node] == ["node1"]'
eventually holds 'all(.volumes[]; .journalled)'
prints 'action: Run braid up lab' braid status
braid status --check >/dev/null && die "--check passed with a node down"
refused 1 'after 200ms, vol2 is degraded' braid volume wait vol2 --timeout 200ms
scribble vol3 vol4 vol5

step "it returns, and all is online and home with no command"
restart
braid volume wait --all --home >/dev/null
await_health
check 'all(.volumes[]; .owner == (.name | sub("vol"; "node")) and .failures_tolerated == 1)'
eventually holds 'all(.volumes[]; .journalled | not)'

step "a different node is killed"
kill_node node3
end_load
verify_load
compare_all
restart

step "each node is killed in turn"
compare_without_each_node
