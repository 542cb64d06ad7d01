#!/bin/sh
# Tests `braid replay` on the trace of a simulated failover. Usage: replay.sh BRAID CASE
set -eu
braid=$(realpath "$1")
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

die() {
    cat output >&2
    echo "$*" >&2
    exit 1
}

# replay STATUS ARGUMENT...: replays into the file "output", and must end with that status.
replay() {
    wanted=$1
    shift
    status=0
    "$braid" replay "$@" >output 2>&1 || status=$?
    [ "$status" = "$wanted" ] || die "replay $* ended with $status, not $wanted"
}

shows() {
    grep -Eq -- "$1" output || die "no line matches: $1"
}

steps_shown() {
    sed -n 's/^step \([0-9]*\) at .*/\1/p' output
}

# The blocks 4 to 7 of vol1 are the second chunk of stripe 0: on node3, with their parity on node5.
cat >scenario <<END
cores 2
size 384K
chunk 16K
block-size 4096
at 1s crash node4
expect vol4 serving within 3s
at 2s restart node4
END
[ "$2" != rdma ] || sed -i -e '1i frontend both' -e '1i backend rdma' -e '1i secured on' scenario
"$braid" sim scenario --trace trace >output || die "the run to be traced failed"

case $2 in
checks)
    replay 0 trace </dev/null
    shows '^  node4: steps=[0-9]+ cores=2 lives=2$'
    replay 0 trace --check
    shows '^[0-9]+ steps match, to the end'
    replay 0 trace --check --json
    jq -e '.end == "complete" and .steps == ([.nodes[].steps] | add) and
        .steps == ([.messages[]] | add) and .messages.volume_request >= 1000' output >/dev/null ||
        die "the summary does not add up"

    # An adopter decides by what its source holds, which no trace has.
    printf '%s\n' 'volumes 1' 'size 1M' 'source-node 2' 'source-flaws 2' 'at 1s crash node2' \
        'at 2s restart node2' >adoption
    "$braid" sim adoption --trace adopted >output || die "the adoption to be traced failed"
    replay 0 adopted --check

    head -c $(($(wc -c <trace) / 2)) trace >half
    replay 0 half --check
    shows 'steps match, up to where the trace is cut short'
    # Longer than a chunk of the trace, so that it cannot fall into one's unused end.
    cp trace damaged
    head -c 300000 /dev/zero | tr '\0' x | dd of=damaged bs=1M seek=1 conv=notrunc status=none
    replay 1 damaged --check
    shows '^braid: .*damaged'
    replay 1 scenario --check
    shows 'is not a trace'
    ;;
moves)
    everything='print node1/'
    replay 0 trace -e 'goto 9000' -e list -e "$everything"
    mv output stopped
    replay 0 trace -e 'goto 12000' -e "$everything" -e 'back 3000' -e list -e "$everything"
    tail -n "$(wc -l <stopped)" output | cmp - stopped || die "going back gave another state"
    head -n "$(wc -l <stopped)" output | grep -q '^step 12000 ' || die "goto went elsewhere"
    [ "$(grep -c '^node1/volume@' output)" = 2 ] || die "the volume was not printed twice"
    shows '^  roles: readable=0,1,2,3 writable=0,1,2,3 lost=none'
    shows '^  role 1: online on node3,'

    printf '%s\n' 'break message shard_resume # a comment' continue continue reverse 'delete 1' \
        'break actor node2/drive' continue delete continue 'print node1/' quit nonsense >script
    replay 0 trace <script
    [ "$(steps_shown | sed -n 1p)" = "$(steps_shown | sed -n 3p)" ] || die "reverse missed the hit"
    [ "$(steps_shown | sed -n 1p)" -lt "$(steps_shown | sed -n 2p)" ] || die "continue stood still"
    shows '^step .*: node2/drive@[0-9.]+ takes'
    shows '^at the end: [0-9]+ steps match'
    ! grep -q unnamed output || die "a state has no name"
    ;;
blocks)
    { echo 'break block vol1 5' && yes continue | head -n 40; } >script
    replay 0 trace --script script
    shows '^step .*node1/shard.* takes volume_request.* nsid=1 '
    shows '^step .*node1/shard.* takes stripe_request.* stripe=0 '
    shows '^step .*node1/link.* takes nvme_request'
    drives=$(sed -n 's|^step .*: \(node.\)/drive@.*|\1|p' output | sort -u | xargs)
    [ "$drives" = "node3 node5" ] || die "the block was touched on $drives"
    sed -n 's/^step .*volume_request.* offset_bytes=\([0-9]*\) length_bytes=\([0-9]*\).*/\1 \2/p' \
        output | awk '$1 > 20480 || $1 + $2 <= 20480 { exit 1 }' || die "another block was hit"

    replay 0 trace -e 'follow block vol1 5 write'
    sed -n 2p output | grep -q 'node1/path.* -> node1/shard.* volume_request{.* write nsid=1' ||
        die "the write does not begin on its owner"
    tail -n 1 output | grep -q 'node1/shard.* -> node1/path.* io_done{.* ok}' ||
        die "the write does not end in its answer"
    for node in node3 node5; do
        shows "node1/link.* -> $node/path.* network: write"
        shows "$node/drive.* -> $node/device  write"
        shows "$node/path.* -> node1/link.* network: ok"
    done
    [ "$(grep -c '_request{' output)" = "$(grep -c 'io_done{' output)" ] ||
        die "requests and answers do not pair up"
    mv output by_block
    replay 0 trace -e "follow $(awk '/node5\/device ->/ { print $1; exit }' by_block)"
    cmp output by_block || die "a step of the write leads to another I/O"
    ;;
exports)
    replay 0 trace --perfetto timeline --steps 1-10000
    jq -e '.traceEvents | def phase(p): map(select(.ph == p));
        (phase("X") | length == 10000) and
        (phase("M") | map(select(.name == "process_name").args.name) | sort ==
            ["node1", "node2", "node3", "node4", "node5"]) and
        (phase("s") + phase("f") | group_by(.id) | length > 100 and any(.[0].pid != .[1].pid) and
            all(map(.ph) == ["s", "f"] and .[0].ts < .[1].ts)) and
        (phase("b") + phase("e") | group_by(.id2) | any(.[0].name == "volume write") and
            all(map(.ph) == ["b", "e"] and .[0].ts < .[1].ts)) and
        any(.args.message // "" | test("address=\"tcp://"))' timeline >/dev/null ||
        die "the timeline is wrong"

    replay 0 trace -e 'follow block vol1 5 write' -e 'sequence "a write"'
    [ "$(grep -c -- '->>' 'a write')" = "$(grep -c -- ' -> ' output)" ] ||
        die "the diagram and follow differ"
    replay 0 trace --sequence diagram --steps 1-1000
    mv diagram output
    shows '^sequenceDiagram$'
    shows '^    participant p[0-9]+ as node1/agent@'
    shows '^    p[0-9]+->>p[0-9]+: [0-9]+ route_changed.*address=#34;tcp#58;//'
    ! sed 's/#[0-9]*;//g' output | grep -q '[";#<%]' || die "text could pass for Mermaid's syntax"

    replay 1 trace --perfetto /dev/full
    shows 'cannot write /dev/full: No space'
    replay 1 trace --sequence ./trace
    replay 0 trace --check
    ;;
rdma)
    replay 0 trace --check
    shows '^[0-9]+ steps match, to the end'
    replay 0 trace -e 'follow block vol1 5 write'
    shows 'node1/link.* -> node3/path.* network: write'
    shows 'node3/path.* -> node1/link.* network: ok'
    step=$(awk '/node1\/link.* -> node3\/path/ { print $1; exit }' output)
    replay 0 trace -e "goto $step" -e print -e 'print node1/link'
    shows '^step .* node3/path.* takes completion'
    shows '^  RDMA: intake=[0-9]+ parked='
    shows '^    RDMA queue 1: waiting=[0-9]+ sent=[1-9]'
    ;;
refusals)
    while IFS='|' read -r command complaint; do
        printf 'step\n\n%s\nhelp\n' "$command" >script
        replay 2 trace --script script
        shows "^braid: script: line 3: .*$complaint"
        ! grep -q '^goto STEP' output || die "the script went on after: $command"
    done <<END
contniue|found 'contniue'; expected a command, such as continue
step -1|expected a number from 1
goto 99999999|expected a step from 0 to [0-9]+
break message io_don|expected a message type, such as io_done
break block vol9 0|found 'vol9'; expected a volume
break block vol1 999999|expected a block from 0 to
print node9/shard|expected a node
sequence out 9-3|expected a step from 9
perfetto "out|closing quote
END
    replay 2 trace -e step -e 'continue 2'
    shows '^braid: -e: line 2: expected continue alone'
    ;;
*)
    die "there is no case $2"
    ;;
esac
