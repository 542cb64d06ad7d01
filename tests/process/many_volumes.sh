#!/bin/bash
# Many large volumes start together without starving the connections that they need.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster --drive-size 400G --empty
for index in {1..60}; do braid volume create "big$index" --size 24G >/dev/null; done
last_mib=$((24 * 1024 * MiB - MiB))
head -c "$MiB" /dev/urandom >piece
braid volume write big60 piece --offset "$last_mib" >/dev/null

braid down lab >/dev/null
restart
await_health
! grep 'was not ready' lab/node*/braidd.log || die "a back-end connection timed out"
braid volume read big60 - --offset "$last_mib" | cmp - piece
