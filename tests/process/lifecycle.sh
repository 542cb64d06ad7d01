#!/bin/bash
# The commands of a volume's life, as an operator uses and misuses them.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# gives FILTER COMMAND...: it holds of the command's JSON.
gives() {
    local filter=$1 output
    shift
    output=$("$@" --json)
    jq -e "$filter" <<<"$output" >/dev/null || die "$* did not give $filter: $output"
}
drive_of() { braid volume show "$1" --json | jq -r ".members[$2].drive"; }

step "wrong usage needs no cluster"
refused 2 'use 0\|1\|10\|5\|6\|ec' braid volume create v --size 1M --raid 7
refused 2 'only mirrors' braid volume create v --size 1M --copies 2
refused 2 'at most 3' braid volume create v --size 1M --raid 1 --copies 4
refused 2 'give one of them' braid volume create v --size 1M --raid 1 --copies 2 --parity 1
refused 2 'use --raid 0' braid volume create v --size 1M --raid ec --parity 0
refused 2 'not a size' braid volume resize v +
refused 2 'needs NAME KEY=VALUE' braid volume set v
refused 2 'did you mean rebuild-cap' braid cluster set rebuild-cop=1M
refused 2 'leave out --repair and --wait' braid volume scrub v --stop --wait
refused 2 'too long' braid drive fail "$(printf 'd%.0s' {1..128})"

step "every level"
new_cluster --drives 2 --drive-size 64M --empty
while read -r level members tolerated flags; do
    # shellcheck disable=SC2086 # the flags are words
    gives ".raid == \"$level\" and (.members | length) == $members and .state == \"online\" and
        .failures_tolerated == $tolerated" braid volume create v --size 2M --raid "$level" $flags
    gives '.total_bytes == 0' braid volume bad-blocks v
    braid volume delete v --yes >/dev/null
done <<END
0 3 0
1 2 1
1 3 2 --copies 3
10 4 1
6 4 2 --data 2
ec 5 3 --data 2 --parity 3
END
braid volume create wide --size 2M --data 4 --dry-run >/dev/null 2>warning
grep -q 'warning: .*rule 1' warning || die "4+1 on five nodes gave no warning"
braid volume create v --size 6M --owner node1 >/dev/null
head -c 6M /dev/urandom >data
put v 0 data

step "protection"
gives '.protected and .journal == "always"' braid volume set v protected=true journal=always
refused 1 'protected=false' braid volume delete v --yes
refused 1 'protected=false' braid volume write v data
for workload in write randwrite randrw; do
    refused 1 'protected=false' braid bench v --rw "$workload"
done
gives '.errors == 0' braid bench v --rw read --ramp 0 --time 50ms
prints 'protected=false journal=auto' braid volume set v protected=no journal=auto
refused 1 'no volume' braid volume set w protected=true

step "growth"
gives '.size_bytes == 9 * 1048576' braid volume resize v +3M
prints 'has 12M' braid volume resize v 12M
refused 1 'shrink' braid volume resize v 6M
refused 1 'free|room' braid volume resize v 1G
truncate -s 12M expected/v
compare_all

step "scrubs"
gives '.complete and .mismatches == 0 and .repaired == 0 and .ranges == []' \
    braid volume scrub v --wait
prints 'scrub: 1 of 1 volumes' braid status
refused 1 'not being scrubbed' braid volume scrub v --stop
gives '.rebuild_cap_bytes_per_second == 65536' braid cluster set rebuild-cap=64K
refused 1 'after 300ms, v' braid volume scrub v --wait --timeout 300ms
prints 'scrub: stopped' braid volume scrub v --stop

step "a member's chunks are overwritten behind its back"
first=$(drive_of v 0)
image=lab/${first/://}.img
head -c 4096 /dev/zero | tr '\0' Q >marker
put v 0 marker
offset=$(grep -abo 'Q\{4096\}' "$image" | sed -n '$s/:.*//p') # the journal comes first
dd if=/dev/zero of="$image" bs=4096 count=1 seek="$offset" oflag=seek_bytes \
    conv=notrunc,fsync status=none
braid cluster set rebuild-cap=none >/dev/null
braid volume scrub v --wait --json >scrub.json 2>error && die "a mismatch went unreported"
grep -q 'scrub v --repair' error
jq -e '.mismatches == 1 and .repaired == 0 and .ranges[0].offset_bytes == 0' scrub.json >/dev/null
check '.health == "warning"'
braid cluster set rebuild-cap=64K >/dev/null
braid volume scrub v >/dev/null
braid volume scrub v --stop >/dev/null
braid cluster set rebuild-cap=none >/dev/null
prints 'earlier: .* at offset 0' braid volume show v
prints 'action: .*braid volume scrub v --repair' braid status
gives '.mismatches == 1 and .repaired == 1' braid volume scrub v --repair --wait
check '.health == "ok"'
put v 0 marker

step "a failed drive, with rebuilds paused, is restored"
prints 'rebuild-after=2d' braid cluster set rebuild-paused=true rebuild-after=2d 2>/dev/null
refused 1 'did you mean node2:drive1' braid drive show node2:drvie1
refused 1 'no drive' braid drive fail node9:drive1
gives '.state == "failed" and .volumes == ["v"]' braid drive fail "$first"
refused 1 'no redundancy' braid drive fail "$(drive_of v 1)"
eventually holds 'volume("v") | .hold == "paused" and .failures_tolerated == 0 and
    .members[0].state == "rebuilding" and .members[0].newcomer != ""'
prints 'action: .*rebuild-paused=false' braid status
prints '^v +0 .*going to .*paused' braid drive show "$first"
refused 1 'after 100ms, v is rebuilding' braid volume wait v --timeout 100ms
prints 'in use again' braid drive restore "$first"
braid cluster set rebuild-paused=false >/dev/null
await_health
eventually holds '([.drives[].members] | add) == 4'

step "a drive is replaced, and then removed"
old=$(drive_of v 1)
new=$(braid drive list --json | jq -r --arg old "$old" \
    '.[] | select(.node == ($old | split(":")[0]) and .name != $old).name')
refused 1 'cannot go there' braid drive replace "$old" --with "$(drive_of v 2)"
prints 'no members left' braid drive replace "$old" --with "$new" --wait
[[ $(drive_of v 1) == "$new" ]] || die "the member did not go to $new"
prints "^$old .* replac" braid drive list
gives '.removed' braid drive remove "$old" --wait

step "health returns once a failed drive is rebuilt and removed"
old=$(drive_of v 2)
braid drive fail "$old" --wait >/dev/null
check '.health == "warning" and volume("v").state == "online"'
prints "action: .*braid drive remove $old" braid status
prints 'has left the cluster' braid drive remove "$old" --wait
await_health
check '.drives | length == 8'
compare_all
