# shellcheck shell=bash
# What the benchmarks beside this file share: a local cluster, and the reading of its reports.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C
# shellcheck source=tools/packages.sh
source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"
# shellcheck source=tools/build.sh
source "$(dirname "${BASH_SOURCE[0]}")/build.sh"

tmpfs=/dev/shm port=14420 braid='' parts=() # the command line changes these
cluster='' writer=''                        # a directory and a process, while they exist

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

note() {
  echo "${0##*/}: $*" >&2
}

wanted() {
  [[ " ${parts[*]} " == *" $1 "* ]]
}

# For when it ends early: the drives go, and the logs stay.
abandon_cluster() {
  [[ -z $writer ]] || kill -KILL "$writer" 2>/dev/null || true
  [[ -n $cluster ]] || return 0
  "$braid" down "$cluster" >/dev/null 2>&1 || true
  rm -f "$cluster"/node*/drive*.img
  note "the nodes' logs are in $cluster"
}
trap abandon_cluster EXIT

# json_value KEY <<<JSON: the first value under that key. braid prints one key a line.
json_value() {
  awk -v key="\"$1\":" '$1 == key && !found { gsub(/[",]/, "", $2); print $2; found = 1 }
                        END { exit !found }'
}

node_pid() {
  cat "$cluster/node$1/braidd.pid"
}

# start_nodes [FLAG...]
start_nodes() {
  "$braid" up "$cluster" --detach --port "$port" "$@" >/dev/null
  local node
  for node in "$cluster"/node*; do
    [[ -n $(find "/proc/$(<"$node/braidd.pid")/fd" -lname '*io_uring*') ]] ||
      die "${node##*/} runs without io_uring, so its figures would mislead; see sysctl" \
        "kernel.io_uring_disabled, or the container's seccomp profile"
  done
}

remove_cluster() {
  "$braid" down "$cluster" >/dev/null
  rm -rf "$cluster"
  cluster=
}

require_clean_run() {
  [[ $(json_value errors <<<"$1") == 0 && $(json_value ios <<<"$1") != 0 ]] ||
    die "I/O failed, or none was done: $1"
}

describe_machine() {
  echo "$(nproc) CPUs"
  echo "($(sed -n 's/^model name\s*: //p;T;q' /proc/cpuinfo)), on Linux $(uname -r), over loopback"
}

# Once the command line has been read.
prepare() {
  [[ -d $tmpfs && $(stat -fc %T "$tmpfs") == tmpfs ]] || die "$tmpfs is not on tmpfs; use --tmpfs"
  [[ -z $braid ]] || return 0
  { install_missing build && configure "$build" && ninja -C "$build" tools/braid tools/braidd; } >&2 ||
    die "the build failed; see above"
  braid=$build/tools/braid
}
