#!/bin/bash
# A returning member is sent what it missed, and no more.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# Members hold hosts' data as it is, so lines of text can be counted and marked in the images.
# The parity of three equal chunks is that chunk again.
lines_on_node2() { cat lab/node2/drive*.img | grep -ac "$1" || true; }
replace_on_node2() {
    local image
    for image in lab/node2/drive*.img; do
        sed "s/$1/$2/" "$image" >edited
        dd if=edited of="$image" bs=1M conv=notrunc status=none
    done
}
text() { head -c "$2" < <(yes "$1" || true); }
lines_per_mib=$((MiB / 16))

new_cluster --drives 1 --empty
braid volume create vol1 --size 48M --owner node1 >/dev/null
text written-earlier "$(size_of vol1)" >earlier
put vol1 0 earlier
# A clean stop clears the dirty marks, which would also be cause to copy.
braid down lab >/dev/null
restart
await_health

step "node2 misses one stripe, and all that it holds is marked"
signal_nodes TERM node2
await_loss_of node2
eventually stopped node2
text written-in-gap! $((384 * KiB)) >missed
put vol1 $((20 * 384 * KiB)) missed
replace_on_node2 written-earlier never-rewritten
marked=$(lines_on_node2 never-rewritten)
((marked >= 16 * lines_per_mib)) || die "node2 holds only $marked lines of vol1"

step "it catches up"
restart
await_health
(($(lines_on_node2 written-in-gap!) >= lines_per_mib / 8)) || die "node2 lacks its missed chunk"
rewritten=$((marked - $(lines_on_node2 never-rewritten)))
((rewritten <= 2 * lines_per_mib)) || die "$rewritten of $marked lines were written again"

braid down lab >/dev/null
replace_on_node2 never-rewritten written-earlier
restart
await_health
kill_node node3
compare_all
