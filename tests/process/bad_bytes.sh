#!/bin/bash
# Malformed admin messages and PDUs are answered, and disturb no other connection.
# shellcheck source=tests/process/lib.sh
. "$(dirname "$0")/lib.sh"

# admin PATTERN BYTES: the reply to BYTES, as printf's %b reads them, matches.
admin() {
    printf %b "$2" | "$poke" lab/node1/admin.sock >reply
    grep -aqE -- "$1" reply || die "the reply to $2 was: $(xxd reply)"
}

# pdu HEADER_IN_HEX BYTES: that header, padded with zeroes.
pdu() { xxd -r -p <<<"$1" | cat - /dev/zero | head -c "$2" || true; }

# terminated PORT OFFSET: the reply to standard input has a C2HTermReq at OFFSET, and then ends.
terminated() {
    local stream
    exec {stream}<>"/dev/tcp/127.0.0.1/$1"
    cat >&"$stream"
    timeout 30 cat <&"$stream" >reply 2>/dev/null || (($? != 124)) || die "port $1 did not hang up"
    exec {stream}>&-
    [[ $(xxd -p -s "$2" -l 1 reply) == 03 ]] || die "port $1 replied: $(xxd reply)"
}

port_of() { sed -n "s/^$1 = .*://p" lab/node1/braid.conf; }

poke=$(realpath "$2")
new_cluster
start_load vol1 vol2

step "the admin socket"
admin 'length' 'GET / HTTP/1.0\r\n\r\n'
admin 'length' '\x00\x00\x00\x00'
admin 'malformed' '\x00\x00\x00\x01\xc1'
admin 'malformed' '\x00\x00\x00\x05\xdf\xff\xff\xff\xff'
admin 'version 9' '\x00\x00\x00\x0a\x81\xa7version\x09'
admin 'command' '\x00\x00\x00\x0a\x81\xa7version\x01'
admin 'command' '\x00\x00\x00\x17\x82\xa7version\x01\xa7command\xa4nope'

step "the front end and the back end"
initialize=0000800080000000
for target in "$port" "$(port_of backend)"; do
    pdu 7f00800080000000 128 | terminated "$target" 0                          # an unknown type
    pdu 0400480048000000 72 | terminated "$target" 0                           # a command too early
    pdu 00008000800000000900 128 | terminated "$target" 0                      # a future format
    { pdu $initialize 128 && pdu 04004848ffffffff 72; } | terminated "$target" 128 # a huge length
    { pdu $initialize 128 && pdu 0600181820000000 32; } | terminated "$target" 128 # unasked data
done

step "noise and half messages on every port"
for target in "$port" "$(port_of backend)" "$(port_of control)"; do
    for bytes in 0 3 70 5000; do
        head -c "$bytes" /dev/urandom >"/dev/tcp/127.0.0.1/$target" 2>/dev/null || true
    done
done

end_load
verify_load
await_health
running node1
