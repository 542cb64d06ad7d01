#!/bin/sh
# Tests what `braid sim` does around its runs. Usage: batch.sh BRAID CASE
set -eu
braid=$(realpath "$1")
directory=$(mktemp -d)
trap 'rm -rf "$directory"' EXIT
cd "$directory"

die() {
    cat output
    echo "$*" >&2
    exit 1
}

# Shrinks the scenario on stdin to the file `short`. Both must fail with a line that matches $1.
shrink() {
    cat >long
    "$braid" sim long --seed 3 >output && die "the long scenario passed"
    grep -q "failed: .*$1" output || die "the long scenario failed in another way"
    seed=$(sed -n 's/.*braid sim FILE --seed //p' output)
    sed '1,/braid sim FILE/d' output >short
    cat short
    "$braid" sim short --seed "$seed" --no-shrink >output && die "the short scenario passed"
    grep -q "failed: .*$1" output || die "the short scenario failed in another way"
    ! grep -q shrunk output || die "--no-shrink shrank"
}

steps() {
    grep -E '^ *(at|after|expect) ' short | sed -E 's/^ *((at|after) [^ ]+ )?//' | tr '\n' ';'
}

case $2 in
shrinks)
    shrink 'holds garbage' <<END
drives 1
volumes 1
size 8M
at 10ms reset node1
at 20ms slow node3:drive1
at 30ms mend node3:drive1
at 40ms store-down all
at 50ms store-up all
at 60ms pause node4
at 70ms resume node4
at 80ms reset host1
at 2s corrupt node2:drive1 data
at 2100ms isolate host2
at 2200ms heal
at 2300ms reset host2
END
    [ "$(steps)" = "corrupt node2:drive1 data;" ] || die "more than the cause was kept: $(steps)"

    # Without the restart it fails alike, but for a reason that shrinking would have made up.
    shrink 'is not met' <<END
volumes 1
at 10ms heal
at 20ms reset host1
at 100ms crash node2
at 200ms restart node2
expect vol1 home within 1us
after 1s crash node3
END
    [ "$(steps)" = "crash node2;restart node2;expect vol1 home within 1us;" ] ||
        die "the wrong steps were kept: $(steps)"
    ;;
jobs)
    "$braid" sim --runs 5 --coverage --json | grep -v cpu_second >expected
    "$braid" sim --runs 5 --coverage --json --jobs 3 | grep -v cpu_second >output
    grep -q '"runs": *5' output || die "the runs were not counted"
    cmp expected output || die "three jobs gave another result than one"
    ;;
coverage)
    printf 'volumes 1\nat 100ms crash node1\n' >scenario
    "$braid" sim scenario --runs 2 --coverage >output || die "--coverage alone failed"
    grep -Eq '^ +[12]  [a-z]' output || die "no mark was reached"
    grep -Eq '^ +0  forced start$' output || die "a mark that was not reached is not listed"
    "$braid" sim scenario --require-coverage >output 2>&1 && die "--require-coverage passed"
    grep -q 'no run reached "forced start"' output || die "the missing mark was not named"
    ;;
*)
    echo "there is no case $2" >&2
    exit 1
    ;;
esac
