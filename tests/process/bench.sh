#!/bin/bash
# braid bench: its report, its refusals, and that --verify finds what is wrong on a real volume.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

new_cluster
brief=(--time 200ms --ramp 0)

step "every workload reports"
for workload in write read randwrite randread randrw; do
    braid bench vol1 vol2 --rw "$workload" --bs 8K --jobs 2 --verify --digests "${brief[@]}" \
        --json >report
    jq -e '.errors == 0 and .ios > 0 and .verified_bytes > 0 and
        (.bytes_per_second / .iops - 8192 | fabs) < 82 and
        (.latency_us | 0 < .p50 and .p50 <= .p99 and .p99 <= .["p99.5"] and
            .["p99.5"] <= .max and .mean <= .max)' report >/dev/null || die "$(<report)"
done
prints '^IOPS +[1-9]' braid bench vol1 --rw write --bs 1M --depth 2 "${brief[@]}"

step "every queue of every host carries its share"
busy_queues_are() {
    (($(ss -Hti state established "sport = :$port" | grep -cE 'bytes_received:[0-9]{7}') == $1))
}
load_depth=12 start_load vol1 --hosts 3 --queues 4 --keep-alive 1s
eventually busy_queues_are 12
end_load
await_load

step "a backlog that makes queues take turns is served right"
braid bench vol1 --rw randrw --hosts 8 --queues 4 --depth 2048 --verify "${brief[@]}" >/dev/null

step "refusals"
refused 1 'depth of at least 12' braid bench vol1 --hosts 3 --queues 4 --depth 11
refused 1 'at most 64 hosts' braid bench vol1 --hosts 33 --jobs 2 --depth 64
refused 2 '--keep-alive' braid bench vol1 --keep-alive 0
refused 1 'multiple of 4096' braid bench vol1 --bs 512
refused 1 'named twice' braid bench vol1 vol1
refused 1 'lower --bs' braid bench vol1 --bs 1M --depth 100 --verify
refused 2 '--bs' braid bench vol1 --bs 2M

step "a later run finds damaged and misplaced sectors"
braid bench vol3 --rw write --verify "${brief[@]}" >/dev/null
braid volume read vol3 sector --length 512
braid volume write vol3 sector --offset 1024 >/dev/null
refused 1 'offset 1024 of vol3 holds data that was written elsewhere' \
    braid bench vol3 --rw read --depth 1 --verify "${brief[@]}"
printf 'not a stamp' | braid volume write vol3 - --offset 600 >/dev/null
refused 1 'offset 512 of vol3 is damaged' braid bench vol3 --rw read --depth 1 --verify "${brief[@]}"
