#!/bin/sh
# Rebuilds whose scenarios are made, or whose timelines are read. Usage: rebuild.sh BRAID CASE
set -eu
braid=$1
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
output=$directory/output

die() {
    cat "$directory/scenario" "$output"
    echo "$*" >&2
    exit 1
}

# Plays the scenario on stdin with seed $1.
play() {
    cat >"$directory/scenario"
    "$braid" sim "$directory/scenario" --seed "$1" --no-shrink >"$output" 2>&1 ||
        die "the scenario failed"
}

# A second drive dies $2 after vol1 has met condition $1. Pairs of members then carry it alone.
second_failure() {
    cat <<END
raid 6
data 2
nodes 5
volumes 1
size 4M
chunk 16K
block-size 4096
bulk 0
commands 12
cores 1
at 100ms fail node2:drive1
expect vol1 $1 within 1s
after $2 destroy $3
after 0s expect node2:drive1 empty within 10s
expect $3 empty within 10s
after 0s expect vol1 home within 10s
END
    for pair in '2 3' '4 5' '2 4' '3 5'; do
        for node in $pair; do echo "after 0s crash node$node"; done
        printf '%s\n' 'expect vol1 verified within 5s' 'after 0s restart all' \
            'expect vol1 home within 10s'
    done
}

case $2 in
completion)
    # On a nearly empty volume, from the newcomer's entry in the map to after the old holder's exit.
    seed=0 before=0 after=0
    for moment in 'moving 0us' 'moving 1ms' 'moving 2ms' 'moving 3ms' 'moving 4ms' 'moving 5ms' \
        'moving 6ms' 'moving 7ms' 'moving 8ms' 'moving 10ms' 'moving 12ms' 'moving 15ms' \
        'promoted 0us' 'promoted 1ms' 'promoted 3ms' 'promoted 20ms'; do
        seed=$((seed + 1))
        second_failure "${moment% *}" "${moment#* }" node3:drive1 | play $seed
        case $(grep -m1 -e ' destroy ' -e 'member 1 of vol1 is now on' "$output") in
        *destroy*) before=$((before + 1)) ;;
        *) after=$((after + 1)) ;;
        esac
    done
    if [ $before -lt 4 ] || [ $after = 0 ]; then
        die "$before second failures came before the rebuild's end, and $after after it"
    fi
    ;;
spreads)
    play 1 <<END
nodes 8
drives 1
volumes 8
size 256K
chunk 16K
at 0s set rebuild-floor 100K
at 0s set rebuild-cap 100K
at 1s destroy node5:drive1
expect node5:drive1 empty within 5s
END
    [ "$(sed -n 's/.* is now on //p' "$output" | sort -u | wc -l)" -ge 3 ] ||
        die "the four members went to fewer than three drives"
    [ "$(sed '/ is now on /q' "$output" | grep -c ' gets a newcomer ')" = 4 ] ||
        die "the four members were not rebuilt together"
    ;;
*)
    echo "there is no case $2" >&2
    exit 1
    ;;
esac
