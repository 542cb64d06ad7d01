#!/bin/bash
# A volume's limits are given, changed under load, shown, refused if absurd, and kept wherever it goes.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

has_limits() {
    check "volume(\"job\").limits == {iops: $1, bytes_per_second: $2, share: $3}"
}

new_cluster --empty
step "a new volume"
prints 'limits: max-iops=2000 max-bandwidth=50M share=300' braid volume create job --size 8M \
    --owner node1 --max-iops 2000 --max-bandwidth 50M/s --share 300
has_limits 2000 $((50 * MiB)) 300
prints 'job .*max-iops=2000' braid status

step "changes under load"
epoch=$(braid volume show job --json | jq .epoch)
load_size=12K start_load job
prints 'job has max-iops=500 max-bandwidth=none share=300' \
    braid volume set job max-iops=500 max-bandwidth=none
braid volume set job share=100 max-bandwidth=2M >/dev/null
has_limits 500 $((2 * MiB)) 0
check "volume(\"job\").epoch == $epoch"
is_told() { [[ $(braid events) == *'now has max-iops=500 max-bandwidth=2M share=100'* ]]; }
eventually is_told

step "a migration"
braid volume migrate job --raid 1 --wait >/dev/null 2>&1
has_limits 500 $((2 * MiB)) 0

step "a failover"
owner=$(braid volume show job --json | jq -r .owner)
kill_node "$owner"
eventually holds "volume(\"job\") | .owner != \"$owner\" and .state != \"offline\""
has_limits 500 $((2 * MiB)) 0
end_load
await_load

step "refusals"
refused 1 'max-bandwidth cannot be 100B a second; give 1M' braid volume set job max-bandwidth=100
refused 1 'max-iops cannot be' braid volume set job max-iops=2000000000 share=7
refused 1 'share cannot be that; give 1 to 10000' braid volume set job share=0
refused 1 'share cannot be that' braid volume set job share=4294967396
refused 2 "max-iops: .*fast" braid volume set job max-iops=fast
refused 2 'use braid volume set' braid cluster set max-iops=5
refused 2 '--max-iops: .*-1' braid volume create other --size 8M --max-iops=-1
refused 2 'share cannot be that' braid volume create other --size 8M --share 10001
has_limits 500 $((2 * MiB)) 0

step "no limits"
braid volume set job max-iops=none max-bandwidth=0 >/dev/null
has_limits 0 0 0
