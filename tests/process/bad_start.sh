#!/bin/bash
# A node that cannot start says why in one line, and harms nothing.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# with_config SED_SCRIPT PATTERN: up refuses node2's edited config, and stops what it started.
with_config() {
    cp lab/node2/braid.conf good.conf
    sed -i "$1" lab/node2/braid.conf
    refused 1 "node2 did not start: .*$2" braid up lab --detach
    mv good.conf lab/node2/braid.conf
    stopped node2
    stopped node3
    running node1
}

new_cluster
scribble vol1 vol2
refused 1 'already running' braidd --config lab/node1/braid.conf
signal_nodes TERM node2 node3
eventually stopped node2
eventually stopped node3

step "a bad line"
with_config '4i frontned = 1' "braid.conf:4: .*did you mean 'frontend'"
with_config '4i nonsense' 'braid.conf:4: '
step "a port in use"
with_config "s/^frontend = .*/frontend = 127.0.0.1:$port/" "$port: port in use"
step "a drive claimed twice"
with_config 's|drive1.img|../node1/drive1.img|' 'claimed by another process'
with_config 's|drive2.img|drive1.img|' 'list each drive once'

restart
await_health
compare_all
