#!/bin/bash
# braid up --ram: the drives outlast a node but not the cluster, and nothing else goes with them.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

[[ $(stat -fc %T /dev/shm) == tmpfs ]] || skip "/dev/shm is not a tmpfs"
memory_of() { dirname "$(sed -n 's/^drive = drive1:ram://p' "$1/node1/braid.conf")"; }
no_memory_left() { [[ -z $(find /dev/shm -maxdepth 2 -lname "$(pwd -P)/*" 2>/dev/null || :) ]]; }
lone=(--nodes 1 --drives 1 --empty --port "$port")

step "the data outlasts every node"
prints 'discards all its data' braid up lab --ram --nodes 4 --drives 1 --drive-size 64M \
    --port "$port" --detach
memory=$(memory_of lab)
[[ $(stat -c %a "$memory") == 700 && -z $(find lab -name '*.img') ]] || die "the drives are misplaced"
! no_memory_left || die "$memory does not lead back to lab"
scribble vol1
signal_nodes KILL node{1..4}
restart
compare_all

step "it also outlasts a later up that fails, and the down of a copy"
signal_nodes KILL node{1..4}
mkdir alone
cp "$programs/braid" alone
for node in node{1..4}; do eventually stopped "$node"; done
refused 1 'cannot run braidd' env PATH=/nonexistent alone/braid up lab --detach
cp -r lab copy
braid down copy >/dev/null
restart
compare_all

step "down frees the drives, and only what up made"
touch lab/node1/mine "$memory/mine"
undo+=("rm -rf $memory")
prints 'Stopped 4 nodes.*data is gone' braid down lab 2>warning
grep -q "$memory stays" warning
[[ $(ls "$memory") == mine && -e lab/node1/mine && -s lab/node1/braidd.log ]] ||
    die "down removed too much or too little"
prints '^No node of lab was running.$' braid down lab

step "the next up starts afresh, and a cluster on files stays one"
braid up lab "${lone[@]}" --detach --json | jq -e '.volumes == [] and .ram == false' >/dev/null
refused 1 'made without --ram' braid up lab --ram --detach
braid down lab --json | jq -e '. == {stopped: 1, discarded: false}' >/dev/null
rm lab/up.conf lab/node1/braid.conf
refused 1 "another cluster's map" braid up lab --ram "${lone[@]}" --detach
rm -r lab

step "a volume on a drive that was added keeps its map"
braid up lab --ram "${lone[@]}" --drive-size 32M --detach >/dev/null
truncate -s 32M lasting.img
braid -C lab drive add "node1:$PWD/lasting.img" --name lasting >/dev/null
braid -C lab volume create kept --size 4M --raid 0 --data 1 --drives node1:lasting &>/dev/null
refused 1 'nothing is discarded, as kept lies on drives that were added' braid down lab
rm -r "$(memory_of lab)" # as a reboot would
mv lab/store/map map
echo damaged >lab/store/map
braid down lab 2>error && die "down discarded a map that it could not read"
grep -q 'nothing is discarded, as .*map cannot be read' error
mv map lab/store/map
braid up lab --detach >/dev/null
braid -C lab volume wait kept >/dev/null
braid -C lab volume delete kept --yes >/dev/null
prints 'data is gone' braid down lab
rm -r lab

step "memory that has vanished is not replaced silently, and a link in its place is not followed"
braid up lab --ram "${lone[@]}" --drive-size 32M --detach >/dev/null
memory=$(memory_of lab)
signal_nodes KILL node1
mv "$memory" elsewhere
refused 1 'in memory, and are gone.*braid down lab' braid up lab --ram --detach
ln -s "$PWD/elsewhere" "$memory"
undo+=("rm -f $memory")
prints 'data is gone' braid down lab
[[ -e elsewhere/node1-drive1.img ]] || die "down followed the link"
rm "$memory"

step "a first up that fails leaves no memory, and drives that cannot fit get a warning"
env PATH=/nonexistent alone/braid up lab --ram "${lone[@]}" --drive-size 1024T 2>error &&
    die "up ran without braidd"
grep -q 'warning: the drives can take .* /dev/shm has' error
grep -q 'cannot run braidd' error
no_memory_left

step "the end of an up in front frees the memory"
for ending in signal down; do
    braid up lab --ram "${lone[@]}" --drive-size 32M >front 2>&1 &
    front=$!
    eventually grep -q 'discards all its data' front
    if [[ $ending == signal ]]; then kill -INT "$front"; else braid down lab >ending; fi
    wait "$front"
    grep -qs 'data is gone' front ending
    no_memory_left
    rm front
done
