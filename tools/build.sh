# shellcheck shell=bash
# Where and how the scripts beside this file build.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
# shellcheck disable=SC2034 # the scripts use it
build=$(realpath -m "${BRAID_BUILD:-$root/build}")

# configure DIRECTORY [MESON_OPTION...]
configure() {
  local directory=$1 output
  shift
  [[ -f $directory/build.ninja ]] && return
  output=$(meson setup "$@" "$directory" "$root" 2>&1) && return
  echo "$output" >&2
  return 1
}
