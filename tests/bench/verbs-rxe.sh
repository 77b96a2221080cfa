#!/usr/bin/env bash
# Stock perftest on the fabric and on Soft-RoCE, both inside one QEMU guest.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../interop/guest/boot.sh
source "$SOURCE_DIR/tests/interop/guest/boot.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

# in_guest 'SERVER PREFIX' 'CLIENT PREFIX' COLUMN COMMAND
in_guest() {
    guest 1 bash -c "export PATH=$PATH MADFABRIC_DIR=/tmp/fabric; $1 $4 >/dev/null &
        until [[ \$(ss -Hltn 'sport = :18515') ]]; do sleep 0.1; done; $2 $4 127.0.0.1; wait" |
        perftest_column "$3"
}

ours() {
    in_guest "madfabric run --host s1h2 --" "madfabric run --host s1h3 --" "$@"
}

soft_roce() {
    in_guest "" "" "$1" "$2 -d rxe0 -x $(guest_gid_index 1 4)"
}

madfabric generate fat-tree --hosts 4 >fabric.topo
# QEMU emulates "rep movsb" a byte at a time, which would slow every copy on both sides.
GUEST_CPU=max,-erms,-fsrm
boot_guests 1
guest 1 bash -c "MADFABRIC_DIR=/tmp/fabric PATH=$PATH madfabric up fabric.topo >/dev/null 2>&1"
compare "ib_send_lat in a guest, 8 bytes" us lower ours Soft-RoCE soft_roce 6 "ib_send_lat -F -s 8"
compare "ib_write_bw in a guest, 64 KiB" MiB/s higher ours Soft-RoCE soft_roce 4 "ib_write_bw -F"
