#!/bin/bash
# Volumes are created, refused and deleted, and reused space reads as zeroes.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

free_bytes() { braid drive list --json | jq 'map(.free_bytes) | add'; }

new_cluster --drives 1 --empty
check '.health == "ok" and .volumes == [] and (.drives | length == 5)'
empty=$(free_bytes)

step "what is refused or only planned changes nothing"
prints 'dry run' braid volume create a --size 48M --dry-run
refused 1 'needs 6 drives' braid volume create a --size 8M --data 5
prints 'warning: .*rule 1' bash -c 'braid volume create a --size 8M --data 4 --dry-run 2>&1'
refused 1 'rule 1' braid volume create a --size 8M --owner node1 \
    --drives node1:drive1,node2:drive1,node3:drive1,node4:drive1
refused 1 'free space' braid volume create a --size 1T
refused 1 "no drive 'node2:drive7'" braid volume create a --size 8M \
    --drives node2:drive7,node3:drive1,node4:drive1
refused 1 "no node 'node9'" braid volume create a --size 8M --owner node9
refused 1 'chunk' braid volume create a --size 8M --chunk 100K
refused 1 'block' braid volume create a --size 8M --block-size 1K
refused 1 'name' braid volume create $'bad\nname' --size 8M
check ".volumes == [] and (.drives | map(.free_bytes) | add) == $empty"

step "a volume that takes most of its drives"
braid volume create first --size 60M --owner node1 --json >created
jq -e '.state == "online" and .size_bytes == 60 * 1048576 and .failures_tolerated == 1 and
    (.members | map(.node) | sort) == ["node2", "node3", "node4", "node5"]' created >/dev/null
refused 1 'already exists' braid volume create first --size 4M
head -c 60M /dev/urandom >data
put first 0 data
compare_all
prints '^first +[0-9]+ +60M +raid5 3\+1 +online +4/4 +1 +node1$' braid volume list
prints 'node5:drive1 +online' braid volume show first
prints '^node2:drive1 +ok +32M' braid drive list
prints "^node2 +up .* tcp://127.0.0.1:$((port + 1))$" braid node list
refused 1 'did you mean first' braid volume show frist
refused 1 'no volume' braid volume wait second

step "deleting needs consent"
refused 1 'add --yes' braid volume delete first
script -qec 'braid volume delete first' /dev/null <<<no >/dev/null && die "no was taken for yes"
compare_all
script -qec 'braid volume delete first' /dev/null <<<yes >/dev/null
rm expected/first
eventually holds ".volumes == [] and (.drives | map(.free_bytes) | add) == $empty"

step "its successor shows none of its data, healthy or degraded"
braid volume create second --size 60M --owner node1 --block-size 512 --chunk 16K >/dev/null
expect_zeroes second
compare_all
head -c 1536 /dev/urandom >piece
put second $((7 * MiB + 512)) piece
scribble second
compare_without_each_node

step "one deleted while a node is down is erased there later"
kill_node node3
braid volume delete second --yes >/dev/null
restart
eventually holds ".volumes == [] and (.drives | map(.free_bytes) | add) == $empty"
