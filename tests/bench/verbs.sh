#!/usr/bin/env bash
# Stock perftest on the fabric, against UCX over shared memory.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

our_bandwidth() {
    both ib_write_bw -F -s "$1" | perftest_column 4
}

ucx_bandwidth() {
    local port
    port=$(free_port)
    export UCX_TLS=posix,cma,self
    ucx_perftest -p "$port" >/dev/null &
    eventually is_listening "$port"
    ucx_perftest 127.0.0.1 -p "$port" -t tag_bw -s "$1" -n 5000 -w 100 -f | awk 'END { print $6 }'
    wait
}

fat_tree 4 1 0
compare "ib_write_bw, 64 KiB" MiB/s higher our_bandwidth UCX ucx_bandwidth 65536
