#!/usr/bin/env bash
# perftest over iWARP on loopback, with CRCs, beside plain TCP and UCX over TCP.
OWN_NETWORK=1
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"
export UCX_TLS=tcp UCX_NET_DEVICES=lo UCX_WARN_UNUSED_ENV_VARS=n
CLIENT_CORE=(taskset -c 0) SERVER_CORE=(taskset -c 1) PAIRS=5

# ours COLUMN PROGRAM SIZE COUNT [OPTION]...
ours() {
    meet - - madfabric run --iwarp -- "$2" -RF --source_ip 127.0.0.1 -s "$3" -n "$4" "${@:5}" |
        perftest_column "$1"
}

# ucx COLUMN TEST SIZE COUNT
ucx() {
    meet - - ucx_perftest -t "$2" -s "$3" -n "$4" -w 20 -f | awk -v column="$1" 'END { print $column }'
}

# bandwidth NAME SIZE
bandwidth() {
    local count=$((2 ** 30 / $2))
    local tcp="weigh $BUILD_DIR/tests/iwarp/plain_tcp $2 $count 0 1"
    local peers=('plain TCP' "$tcp" 'plain TCP, Reno' "$tcp reno")
    compare "Write, $1" MiB/s "ours 4 ib_write_bw $2 $count" "${peers[@]}" \
        'UCX put' "ucx 6 ucp_put_bw $2 $((count / 4))"
    compare "Send, $1" MiB/s "ours 4 ib_send_bw $2 $count" "${peers[@]}"
    compare "Read, $1" MiB/s "ours 4 ib_read_bw $2 $count" "${peers[@]}"
}

# latency SIZE
latency() {
    compare "Send latency, $1 bytes" µs "ours 5 ib_send_lat ${1//,/} 10000" \
        'UCX tag' "ucx 2 tag_lat ${1//,/} 10000"
}

queue_pairs() {
    ours 4 ib_write_bw 65536 $((10000 / $1)) -q "$1"
}

loopback() {
    bandwidth '64 KiB' 65536
    bandwidth '1 MiB' 1048576
    compare 'Write, 61 bytes' MiB/s 'ours 4 ib_write_bw 61 100000' 'UCX put' 'ucx 6 ucp_put_bw 61 20000'
    latency 8
    latency 4,001
    PAIRS=3 grow 'iWARP Write, 64 KiB, QPs' MiB/s queue_pairs 100 10
}

sections loopback
