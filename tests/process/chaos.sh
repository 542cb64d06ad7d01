#!/bin/bash
# Nodes are killed, frozen and restarted at random under verified load, and nothing is lost.
# BRAID_TEST_SEED repeats the events, though not what the nodes were doing when they came.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

seed=${BRAID_TEST_SEED:-$((SRANDOM % 1000000))}
events_wanted=25
[[ -z ${BRAID_TEST_LONG:-} ]] || events_wanted=500
volumes=(vol{1..5})
pids=() states=() # by node number; a state is up, frozen or dead
events=0 rounds=0 progress_checks=0
declare -A counts

# event KIND NODE...
event() {
    events=$((events + 1))
    counts[$1]=$((${counts[$1]:-0} + 1))
    step "event $events: $1: ${*:2}"
}

# Unlike braid up, this waits for no other node.
launch() {
    braidd --config "lab/node$1/braid.conf" 2>>"lab/node$1/braidd.log" &
    pids[$1]=$! states[$1]=up
}

# crash KIND NODE...
crash() {
    local node status victims=() quitters=''
    event "$@"
    for node in "${@:2}"; do victims+=("${pids[node]}"); done
    {
        kill -KILL "${victims[@]}" || true
        for node in "${@:2}"; do
            states[node]=dead
            wait "${pids[node]}" && status=0 || status=$?
            ((status == 128 + 9)) || quitters+=" node$node"
        done
    } 2>/dev/null # the shell's own notices of their deaths
    [[ -z $quitters ]] || die "ended before it was killed:$quitters"
}

freeze() {
    event SIGSTOP "$1"
    kill -STOP "${pids[$1]}"
    states[$1]=frozen
}

revive() {
    if [[ ${states[$1]} == dead ]]; then
        event restart "$1"
        launch "$1"
    else
        event SIGCONT "$1"
        kill -CONT "${pids[$1]}"
        states[$1]=up
    fi
}

# Often so short that the next event falls within the recovery from the last.
linger() {
    local pause scales_ms=(10 50 300 600)
    printf -v pause '0.%03d' $((RANDOM % scales_ms[RANDOM % 4]))
    sleep "$pause"
}

crash_several() {
    local node victims=("$1")
    for node in {1..5}; do
        if ((node != $1 && RANDOM % 3 > 0)) && [[ ${states[node]} != dead ]]; then
            victims+=("$node")
        fi
    done
    if ((${#victims[@]} > 1)); then
        crash 'SIGKILL of several at once' "${victims[@]}"
    else
        crash SIGKILL "$1"
    fi
}

random_event() {
    local node=$((1 + RANDOM % 5))
    case ${states[node]}:$((RANDOM % 6)) in
    up:[012] | frozen:0) crash SIGKILL $node ;;
    up:3) freeze $node ;;
    up:4) freeze $node && sleep 1.8 ;; # long enough for its peers to replace it
    up:5) crash_several $node ;;
    *) revive $node ;;
    esac
    linger
}

revive_all() {
    local first=$RANDOM turn node
    for turn in {0..4}; do
        node=$((1 + (first + turn) % 5))
        [[ ${states[node]} == up ]] || { revive $node && linger; }
    done
}

sample() { braid volume read "$1" - --length 2M | cksum; }
differs() { local now && now=$(sample "$1") && [[ $now != "$2" ]]; }

# Only the load writes, and each of its writes is unlike any other.
await_progress() {
    local volume before
    for volume; do
        kill -0 "$load" || die "the load has ended: $(<load.json)"
        before=$(sample "$volume")
        eventually differs "$volume" "$before"
    done
    progress_checks=$((progress_checks + 1))
}

# Every volume has a member on each node but its home.
crash_owner_of_degraded_volume() {
    local first=$((1 + RANDOM % 5)) owner
    owner=$((1 + (first + RANDOM % 4) % 5))
    await_health
    crash SIGKILL $first
    await_progress "vol$owner"
    BRAID_SOCKET=lab/node$owner/admin.sock \
        eventually holds "volume(\"vol$owner\") | .state == \"degraded\" and .owner == \"node$owner\""
    crash 'SIGKILL of the owner of a degraded volume' $owner
    linger
}

wake_deposed_owner() {
    local node=$((1 + RANDOM % 5))
    await_health
    freeze $node
    BRAID_SOCKET=lab/node$((1 + node % 5))/admin.sock await_loss_of "node$node"
    linger
    revive $node
    linger
}

play_round() {
    local left
    case $((rounds % 3)) in
    0) crash_owner_of_degraded_volume ;;
    1) wake_deposed_owner ;;
    2) crash_several $((1 + RANDOM % 5)) ;; # perhaps still catching up from the last round
    esac
    for ((left = 2 + RANDOM % 6; left > 0; left--)); do random_event; done
    revive_all
    eventually holds 'all(.nodes[]; .state == "up")'
    await_progress "${volumes[@]}"
    rounds=$((rounds + 1))
}

echo "seed $seed"
RANDOM=$seed
new_cluster
braid down lab >/dev/null
for node in {1..5}; do launch "$node"; done
await_health
load_depth=2 start_load "${volumes[@]}"
while ((events < events_wanted || rounds < 3)); do play_round; done

step "$events events in $rounds rounds; the load was seen to go on $progress_checks times"
for kind in "${!counts[@]}"; do printf '%5d  %s\n' "${counts[$kind]}" "$kind"; done | sort -k 2
((${counts['SIGKILL of the owner of a degraded volume']:-0} * 3 >= rounds)) ||
    die "too few owners of degraded volumes were killed"

step "all is well again, and reads back"
await_health
end_load
verify_load
jq -c '{ios, errors, verified_bytes}' load.json
for node in {1..5}; do disown "${pids[node]}"; done

step "and so it does from parity"
compare_without_each_node
