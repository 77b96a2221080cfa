#!/usr/bin/env bash
# Stock perftest on the fabric, against UCX and libfabric over shared memory and TCP on loopback.
# PARTS chooses among the functions at the end.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

# Each side's function takes latency, rate or bandwidth, a size and a count. It prints the mean time
# one way in microseconds, millions of messages a second, or MiB/s.

# ours MEASURE SIZE COUNT [VERB [OPTION]...]
ours() {
    local -A test=([latency]=lat [rate]=bw [bandwidth]=bw) column=([latency]=6 [rate]=5 [bandwidth]=4)
    both "ib_${4:-send}_${test[$1]}" -F -s "$2" -n "$3" "${@:5}" | perftest_column "${column[$1]}"
}

ucx() {
    local -A test=([latency]=lat [rate]=bw [bandwidth]=bw)
    local port
    port=$(free_port)
    export UCX_TLS=posix,cma,self
    ucx_perftest -p "$port" >/dev/null &
    eventually is_listening "$port"
    ucx_perftest 127.0.0.1 -p "$port" -t "tag_${test[$1]}" -s "$2" -n "$3" -w 100 -f |
        awk -v measure="$1" \
            'END { print measure == "latency" ? $4 : measure == "rate" ? $8 / 1e6 : $6 }'
    wait
}

# fi_pingpong, the only test that Debian ships, has one message under way at a time.
libfabric() {
    local port options=(-p shm -e rdm -S "$2" -I "$3")
    port=$(free_port)
    fi_pingpong "${options[@]}" -B "$port" >/dev/null &
    eventually is_listening "$port"
    fi_pingpong "${options[@]}" -P "$port" 127.0.0.1 | awk -v measure="$1" \
        'END { print measure == "latency" ? $7 : measure == "rate" ? $8 : $6 / 1.048576 }'
    wait
}

tcp() {
    local -A test=([latency]=lat [rate]=bw [bandwidth]=bw)
    local port
    port=$(free_port)
    qperf -lp "$port" >/dev/null &
    eventually is_listening "$port"
    qperf -lp "$port" 127.0.0.1 -t 1 -m "$2" -uu "tcp_${test[$1]}" quit |
        awk -v measure="$1" -v size="$2" \
            '/=/ { print $3 / (measure == "latency" ? 1e3 : measure == "rate" ? size * 1e6 : 2^20) }'
    wait
}

routed() {
    SERVER=s2h2 over_rdma_cm "$@"
}

over_rdma_cm() {
    local -A test=([latency]=lat [bandwidth]=bw) column=([latency]=6 [bandwidth]=4)
    local command=("ib_send_${test[$1]}" -F -R -s "$2" -n "$3")
    start_server "${command[@]}"
    sleep 0.2
    run_client "${command[@]}" "$(host_field "$SERVER" ip)" >results
    perftest_column "${column[$1]}" <results
}

# against PEER_NAME PEER_FUNCTION
against() {
    compare "ib_send_lat, 8 bytes" us lower ours "$@" latency 8 200000
    compare "ib_send_bw, 8 bytes" M/s higher ours "$@" rate 8 1000000
    compare "ib_write_bw, 64 KiB" MiB/s higher ours "$@" bandwidth 65536 10000 write
    compare "ib_write_bw, 1 MiB" MiB/s higher ours "$@" bandwidth 1048576 1000 write
}

against_ucx() {
    against UCX ucx
}

against_libfabric() {
    against libfabric libfabric
}

against_tcp() {
    against TCP tcp
}

router() {
    compare "ib_send_lat -R, routed" us lower routed "one subnet" over_rdma_cm latency 8 200000
    compare "ib_send_bw -R, routed" MiB/s higher routed "one subnet" over_rdma_cm bandwidth 65536 10000
}

# UCX's tagged messages are the yardstick for the other operations too.
others() {
    compare "ib_write_lat" us lower ours UCX ucx latency 8 100000 write
    compare "ib_read_lat (a round trip)" us lower ours UCX ucx latency 8 100000 read
    compare "ib_atomic_lat (a round trip)" us lower atomics UCX ucx latency 8 100000
    compare "ib_send_lat, UD" us lower ours UCX ucx latency 8 100000 send -c UD
    compare "ib_send_lat, with events" us lower ours UCX ucx latency 8 20000 send -e
    compare "ib_read_bw, 64 KiB" MiB/s higher ours UCX ucx bandwidth 65536 10000 read
    compare "ib_write_bw, 64 KiB, 1,000 QPs" MiB/s higher many_qps UCX ucx bandwidth 65536 10000
    compare "ib_send_lat, 16 processes" us lower crowd "TCP, 1 pair" tcp latency 8 5000
}

atomics() {
    both ib_atomic_lat -F -n "$3" | perftest_column 6
}

many_qps() {
    ours "$1" "$2" $(($3 / 1000)) write -q 1000
}

crowd() {
    local pair
    for pair in {1..8}; do
        (mkdir -p "$pair" && cd "$pair" && ours "$@") &
    done | jq -s 'add / length'
}

fat_tree 4 2 1
for part in ${PARTS:-against_ucx against_libfabric against_tcp router others}; do
    "$part"
done
