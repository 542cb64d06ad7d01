#!/bin/bash
# volume write and volume read: any bytes anywhere, their refusals, and a failover in mid-copy.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster
braid volume create small --size 3M --block-size 512 >/dev/null
braid volume wait small >/dev/null

step "parts of blocks keep what is around them"
for volume in vol1 small; do
    size=$(size_of "$volume")
    head -c "$size" /dev/urandom >piece
    put "$volume" 0 piece
    for range in 0:1 1:1 100:200 4095:2 8192:4097 5000:3192 786431:$((2 * MiB + 3)) \
        $((size - 1)):1 "$size:0"; do
        head -c "${range#*:}" /dev/urandom >piece
        put "$volume" "${range%:*}" piece
        braid volume read "$volume" copy --offset "${range%:*}" --length "${range#*:}" --digests
        cmp piece copy
    done
done
compare_all

step "what does not fit is refused, and changes nothing"
size=$(size_of vol1)
head -c 100 /dev/urandom >piece
echo precious >copy
refused 1 'only 99 fit' braid volume write vol1 piece --offset $((size - 99))
refused 1 'past the end' braid volume write vol1 piece --offset $((size + 1))
refused 1 'at most 99' braid volume read vol1 copy --offset $((size - 99)) --length 100
refused 1 'vol9' braid volume read vol9 copy
refused 1 'cannot open absent' braid volume write vol1 absent
refused 1 'Is a directory' braid volume write vol1 expected
refused 2 'standard output' braid volume read vol1 - --json
[[ $(<copy) == precious ]]
compare_all

step "a pipe that runs over, and outputs that take nothing"
refused 1 'only its first 99 bytes' braid volume write vol1 <(cat piece) --offset $((size - 99))
braid volume read vol1 - --offset $((size - 99)) | cmp - <(head -c 99 piece)
refused 1 'No space left.*make room' braid volume read vol1 /dev/full
refused 1 'standard output' bash -c 'braid volume read vol1 - >&-'

step "both ride through the owner's death"
head -c "$size" /dev/urandom >expected/vol1
{
    head -c $((size / 2)) expected/vol1
    signal_nodes KILL node1
    tail -c +$((size / 2 + 1)) expected/vol1
} | braid volume write vol1 - --json | jq -e ".length_bytes == $size" >/dev/null
restart
await_health
braid volume read vol1 - | {
    dd bs=1M count=1 iflag=fullblock status=none
    signal_nodes KILL node1
    cat
} | cmp - expected/vol1

step "and give up on a volume that nobody serves"
await_loss_of node1
signal_nodes KILL node2 node3
refused 1 'no node served it' braid volume read vol1 copy --timeout 500ms
refused 1 'no node served it' braid volume write vol1 piece --timeout 500ms
refused 1 'no node served it' braid bench vol1 --timeout 500ms --verify
