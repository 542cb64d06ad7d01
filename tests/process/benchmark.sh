#!/bin/bash
# tools/benchmark reports in all its forms, refuses bad input, and leaves nothing behind.
benchmark=$(realpath "$(dirname "$0")/../../tools/benchmark")
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

(($(nproc) >= 2)) || skip "it needs two CPUs"
tmpfs=$(mktemp -d /dev/shm/braid-test.XXXXXX)
remove_leftovers() {
    for cluster in "$tmpfs"/*; do braid down "$cluster"; done >/dev/null 2>&1
    rm -rf "$tmpfs"
}
undo+=(remove_leftovers)
benchmark=("$benchmark" --braid "$programs/braid" --port "$port" --tmpfs "$tmpfs" --volume-mib 12)

step "bad input"
refused 2 "'nothing' is no part" "${benchmark[@]}" nothing
refused 2 "'fast' is no row of peer" "${benchmark[@]}" peer:read,fast
refused 2 "--seconds: '0' is not a whole number" "${benchmark[@]}" --seconds 0
refused 2 "not a multiple of 12" "${benchmark[@]}" --volume-mib 13
refused 1 "has no build/bin/nvmf_tgt" "${benchmark[@]}" --spdk "$scratch" peer
refused 1 "not a directory on tmpfs" "${benchmark[@]}" --tmpfs /proc peer

step "a report"
output='a "report" & more'
if ! "${benchmark[@]}" --seconds 1 --tries 1 --output "$output" peer:raid-randwrite >table 2>log; then
    ! grep -q 'without io_uring' log || skip "it needs io_uring"
    die "$(<log)"
fi
cmp table "$output/benchmark.md"
grep -qE '^\| RAID 5 3\+1, 4K random write.* × \| at least 0.6 × \| (met|missed)' table
grep -q '>braid, tmpfs files</text><rect' "$output/benchmark.svg"
jq -e '[.tables[].rows[].unit] == ["IOPS", "µs", "% of the time"] and (.tables[0].rows[0] |
    (.contenders | keys == ["braid", "braid, one drive", "braid, tmpfs files"] and
        all(.samples == [.median] and .median > 0)) and
    .ratio == .contenders.braid.median / .contenders["braid, one drive"].median and
    .met == (.ratio >= 0.6))' "$output/benchmark.json" >/dev/null
[[ -z $(ls "$tmpfs") ]] || die "it left $(ls "$tmpfs")"

step "an interrupted run"
both_run() { (($(cat "$tmpfs"/*/node1/braidd.pid | wc -w) == 2)); }
"${benchmark[@]}" --seconds 600 peer:randread >table 2>log &
run=$!
eventually both_run
node_pids=$(cat "$tmpfs"/*/node1/braidd.pid)
image=$(sed -n 's/^drive = drive1:ram://p' "$tmpfs"/*/node1/braid.conf)
[[ -f $image ]] || die "there is no drive in memory"
kill -TERM $run
status=0
wait $run || status=$?
((status == 130)) || die "it exited with $status: $(<log)"
[[ -z $(ls "$tmpfs") && ! -e $image ]] || die "it left files"
for pid in $node_pids; do [[ ! -e /proc/$pid/exe ]] || die "it left process $pid"; done
