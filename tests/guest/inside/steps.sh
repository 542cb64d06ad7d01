# shellcheck shell=bash
# What the tests do inside the guest. Volume N has namespace id N, and node N the Nth port.

readonly VOLUMES=(1 2 3 4 5) MOUNT=/tmp/xfs
shopt -s extglob nullglob

fail() {
  echo "$*" >&2
  return 1
}

# eventually COMMAND...: tries for three minutes, and shows the last attempt's complaint.
eventually() {
  local deadline=$((SECONDS + 180))
  until "$@" 2>/run/complaint; do
    ((SECONDS < deadline)) || fail "never true: $*: $(</run/complaint)" || return
    sleep 0.3
  done
}

# Linux numbers devices in the order in which it finds them, not by namespace id.
device() {
  local disk nsid
  for disk in /sys/block/nvme+([0-9])n+([0-9]); do
    if read -r nsid <"$disk/nsid" && ((nsid == $1)); then
      echo "/dev/${disk##*/}"
      return
    fi
  done
  fail "no device has namespace $1"
}

has_devices() {
  local disks=(/sys/block/nvme+([0-9])n+([0-9]))
  ((${#disks[@]} == $1)) || fail "there are ${#disks[@]} devices"
}

# has_paths NSID PORT: five live paths, of which the one to PORT is optimized and no other usable.
has_paths() {
  local path nsid state access address inaccessible=0 optimized=''
  for path in /sys/block/nvme*c*n*; do
    read -r nsid <"$path/nsid" && read -r state <"$path/device/state" || return
    read -r access <"$path/ana_state" && read -r address <"$path/device/address" || return
    [[ $nsid == "$1" && $state == live ]] || continue
    address=${address#*trsvcid=}
    [[ $access != optimized ]] || optimized+=${address%%,*}
    [[ $access != inaccessible ]] || inaccessible=$((inaccessible + 1))
  done
  [[ $optimized == "$2" && $inaccessible == 4 ]] ||
    fail "namespace $1 is optimized at '$optimized' and has $inaccessible inaccessible paths"
}

# await_home_paths FIRST_PORT
await_home_paths() {
  local volume
  eventually has_devices ${#VOLUMES[@]}
  for volume in "${VOLUMES[@]}"; do
    eventually has_paths "$volume" $(($1 + volume - 1))
  done
}

# connect ADDRESS PORT [-g -G]
connect() {
  local digesting
  nvme connect-all -vv -t tcp -a "$1" -s "$2" "${@:3}" >connect.log 2>&1 || fail "$(<connect.log)"
  await_home_paths "$2"
  digesting=$(grep -c 'io\.braid:.*hdr_digest,data_digest' connect.log) || true
  ((digesting == ($# > 2 ? 5 : 0))) || fail "$digesting controllers use digests: $(<connect.log)"
}

# connect_ports ADDRESS NQN PORT...: to those nodes alone, with I/O on their paths in turn.
connect_ports() {
  local port policy
  for port in "${@:3}"; do nvme connect -t tcp -a "$1" -n "$2" -s "$port" >/dev/null; done
  eventually has_devices ${#VOLUMES[@]}
  for policy in /sys/class/nvme-subsystem/*/iopolicy; do echo round-robin >"$policy"; done
}

# has_ana_states STATE COUNT: of the paths of all volumes.
has_ana_states() {
  local count
  count=$(cat /sys/block/nvme*c*n*/ana_state | grep -cx "$1") || true
  ((count == $2)) || fail "$count paths are $1"
}

# connect_one_volume ADDRESS PORT: for a cluster of any size.
connect_one_volume() {
  nvme connect-all -t tcp -a "$1" -s "$2"
  eventually has_devices 1
}

# has_size NSID MIB
has_size() {
  local bytes
  bytes=$(blockdev --getsize64 "$(device "$1")")
  ((bytes == $2 << 20)) || fail "namespace $1 has $bytes bytes"
}

disconnect() {
  nvme disconnect-all
  eventually has_devices 0
}

# run_fio AREA GENERATION [FIO_OPTION...]: writes and verifies one area of every volume, with small
# random blocks, blocks that straddle chunks and 1 MiB blocks. Each block holds its volume, offset
# and generation, so a lost or misplaced write shows. The areas lie beyond the file system.
run_fio() {
  local start=$((512 + 16 * $1)) generation=$2 volume disk pattern target log=fio-$1.log jobs=()
  local disks=(/sys/block/nvme+([0-9])n+([0-9]))
  [[ ! -e fio.only ]] || disks=("/sys/block/$(<fio.only)")
  shift 2
  for disk in "${disks[@]}"; do
    read -r volume <"$disk/nsid"
    printf -v pattern '0x%02x%06x%%o' "$volume" "$generation"
    target=(--filename "/dev/${disk##*/}" --verify_pattern "$pattern")
    jobs+=(--name small "${target[@]}" --offset "${start}m" --size 512k --bs 4k --iodepth 8
      --name odd "${target[@]}" --offset "$((start + 1))m" --size 1200k --bs 200k --iodepth 4
      --name large "${target[@]}" --offset "$((start + 8))m" --size 2m --bs 1m --iodepth 2)
  done
  nice fio --thread --ioengine libaio --direct 1 --rw randwrite --verify pattern --verify_fatal 1 \
    --verify_state_save 0 --allow_mounted_write 1 --disk_util 0 --group_reporting --minimal \
    "$@" "${jobs[@]}" >"$log" 2>&1 || fail "fio ended with status $?: $(<"$log") $(dmesg | tail)"
  # The sixth field is the KiB that were read.
  grep -q ";small;0;0;$(((512 + 1200 + 2048) * ${#disks[@]}));" "$log" ||
    fail "fio verified too little: $(<"$log")"
}

# confine_fio NSID: from now on, run_fio leaves the other volumes alone.
confine_fio() {
  basename "$(device "$1")" >fio.only
}

verify_area() {
  run_fio "$1" "$2" --verify_only
}

# mount_xfs_on DEVICE [MKFS_FLAG...]
mount_xfs_on() {
  mkdir -p $MOUNT
  mkfs.xfs -q -f "${@:2}" "$1"
  mount "$1" $MOUNT
  : >xfs.sums
}

mount_xfs() {
  mount_xfs_on "$(device "$1")" -d size=400m,noalign
}

# mount_known_xfs NSID LINE...: it has the files of those lines from md5sum.
mount_known_xfs() {
  mkdir -p $MOUNT
  mount "$(device "$1")" $MOUNT
  printf '%s\n' "${@:2}" | sed "s|  |  $MOUNT/|" >xfs.sums
}

remount_xfs() {
  umount $MOUNT
  mount "$(device "$1")" $MOUNT
}

# patch_xfs_file NAME: overwrites a few of its blocks in place, once it has checked the rest.
patch_xfs_file() {
  local target
  cp "$MOUNT/$1" patched
  grep -qx "$(md5sum <patched | cut -d ' ' -f 1)  $MOUNT/$1" xfs.sums || fail "$1 has changed"
  head -c 12K /dev/urandom >blocks
  for target in patched "$MOUNT/$1"; do
    dd if=blocks of="$target" bs=4K seek=301 conv=notrunc,fsync status=none
  done
  sed -i "s|.*\(  $MOUNT/$1\)\$|$(md5sum <patched | cut -d ' ' -f 1)\1|" xfs.sums
}

add_xfs_file() {
  head -c 300K /dev/urandom >file
  dd if=file of="$MOUNT/$1" bs=100K conv=fsync status=none
  echo "$(md5sum <file | cut -d ' ' -f 1)  $MOUNT/$1" >>xfs.sums
}

# grow_xfs OLD_MIB: each new directory is in the next allocation group, so files reach the new space.
grow_xfs() {
  local directory last_sector
  xfs_growfs $MOUNT >/dev/null
  mkdir $MOUNT/{1..11}.d
  for directory in {2,5,8,10}.d; do add_xfs_file "$directory/file"; done
  last_sector=$(xfs_bmap $MOUNT/*.d/file | sed -n 's/.*\.\.//p' | sort -n | tail -n 1)
  ((last_sector > $1 * 2048)) || fail "no file lies past sector $last_sector"
}

# From the volume rather than from memory.
verify_xfs_files() {
  mountpoint -q $MOUNT
  sync
  echo 1 >/proc/sys/vm/drop_caches
  md5sum --quiet --check xfs.sums
}

# Unmounts it too.
verify_xfs() {
  add_xfs_file last
  verify_xfs_files
  umount $MOUNT
  xfs_repair -n -f "$(device "$1")" >repair.log 2>&1 || fail "$(<repair.log)"
}

# Rewrites area 0 with ever later generations, and adds files, until stop_load.
load() {
  local generation=$1
  # Linux's initiator may send from the writer's own thread, which gets SIGPIPE if the node has died.
  trap '' PIPE
  until [[ -e load.stop ]]; do
    generation=$((generation + 1))
    run_fio 0 $generation &
    add_xfs_file $generation
    wait $!
    echo $generation >load.next && mv load.next load.generation
  done
}

start_load() {
  rm -f load.*
  echo "$1" >load.generation
  (
    trap 'echo $? >load.status' EXIT
    load "$1"
  ) >load.log 2>&1 &
}

load_is_past() {
  [[ -e load.status ]] || (($(<load.generation) > $1))
}

await_load_pass() {
  eventually load_is_past "$(<load.generation)"
  [[ ! -e load.status ]] || fail "the load has failed: $(<load.log)"
}

writes_done() {
  local path nsid fields total=0
  for path in /sys/block/nvme*c*n*; do
    read -r nsid <"$path/nsid" && read -ra fields <"$path/stat"
    ((nsid != $1)) || total=$((total + fields[4]))
  done
  echo $total
}

has_written() {
  (($(writes_done "$1") >= $2))
}

# Returns while the next pass is writing to this volume.
await_writing() {
  await_load_pass
  eventually has_written "$1" $(($(writes_done "$1") + 10))
}

# Prints the last generation.
stop_load() {
  touch load.stop
  eventually test -s load.status
  (($(<load.status) == 0)) || fail "the load has failed: $(<load.log)"
  cat load.generation
}

check_kernel_log() {
  dmesg >kernel.log
  if grep -E 'error, dev |I/O error|Shutting down file|orruption|digest error|WARNING:|BUG:' kernel.log; then
    fail "the kernel reported the above"
  fi
}

# expect PATTERN COMMAND...: the command succeeds and prints a line that matches.
expect() {
  "${@:2}" >expect.log 2>&1 || fail "'${*:2}' failed: $(<expect.log)"
  grep -qE "$1" expect.log || fail "'${*:2}' printed no '$1': $(<expect.log)"
}

is_refused() {
  ! "$@"
}

check_admin_commands() {
  local disk controller feature
  disk=$(device 1)
  for controller in /dev/nvme+([0-9]); do
    expect '^subnqn +: nqn.2026-12.io.braid:' nvme id-ctrl "$controller"
    expect '^nmic +: 0x1' nvme id-ns "$controller" -n 1
    expect 'state\s+:\s+optimized' nvme ana-log "$controller"
  done
  expect '^nsze +: 0x30000$' nvme id-ns "$disk"
  expect '^(nguid|uuid) +:' nvme ns-descs "$disk"
  expect ':0x5$' nvme list-ns "$controller"
  expect '^critical_warning\s+: 0' nvme smart-log "$controller"
  expect '^error_count' nvme error-log "$controller"
  expect '^frs1' nvme fw-log "$controller"
  expect "$disk" nvme list
  expect 'success' nvme flush "$disk"
  for feature in 0x07 0x0b 0x0f; do
    expect 'Current value' nvme get-feature "$controller" -f $feature
  done
  expect 'Invalid Command Opcode' is_refused nvme admin-passthru "$controller" --opcode 0xfc
}

# holds DEVICE FILE: the device begins with the file's bytes.
holds() {
  dd if="$1" of=found bs=1M count="$(stat -c %s "$2")" iflag=direct,count_bytes status=none
  cmp found "$2"
}

write_random() {
  head -c 4M /dev/urandom >expected
  dd if=expected of="$1" bs=1M oflag=direct status=none
  holds "$1" expected
}

# expect_zeroes DEVICE FIRST_BLOCK BLOCKS: these blocks, and no others, have become zero.
expect_zeroes() {
  dd if=/dev/zero of=expected bs=4K seek="$2" count="$3" conv=notrunc status=none
  holds "$1" expected
}

check_zeroing() {
  local disk
  disk=$(device "$1")
  head -c 4M /dev/zero >expected
  holds "$disk" expected
  write_random "$disk"
  nvme write-zeroes "$disk" --start-block 3 --block-count 199 >/dev/null
  expect_zeroes "$disk" 3 200
  blkdiscard --force --zeroout --offset $((300 * 4096)) --length 4096 "$disk"
  expect_zeroes "$disk" 300 1
  blkdiscard --force --offset $((400 * 4096)) --length $((500 * 4096)) "$disk"
  expect_zeroes "$disk" 400 500
  blkdiscard --force "$disk"
  expect_zeroes "$disk" 0 1024
}

# One command each way, which the block layer cannot split.
check_largest_transfer() {
  local disk
  disk=$(device "$1")
  (($(<"/sys/block/${disk##*/}/queue/max_hw_sectors_kb") >= 1024)) || fail "1 MiB is too large"
  head -c 1M /dev/urandom >expected
  rm -f found
  expect Success nvme write "$disk" --block-count 255 --data-size 1048576 --data expected
  expect Success nvme read "$disk" --block-count 255 --data-size 1048576 --data found
  cmp found expected
}

check_new_volume() {
  eventually has_devices 6
  write_random "$(device "$1")"
}
