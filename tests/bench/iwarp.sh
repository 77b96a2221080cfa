#!/usr/bin/env bash
# perftest over iWARP on loopback, with CRCs, beside plain TCP and UCX over TCP. Every client has
# one core and every server another. ONLY is a regular expression that picks rows.
# UCX's server listens on every address, so it gets a network of its own where that is allowed.
if [[ ${1:-} != inside ]] && unshare -rn true 2>/dev/null; then
    exec unshare -rn bash "$0" inside
fi
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

[[ ${1:-} != inside ]] || ip link set lo up
export UCX_TLS=tcp UCX_NET_DEVICES=lo UCX_WARN_UNUSED_ENV_VARS=n
client_cpu=${CLIENT_CPU:-0} server_cpu=${SERVER_CPU:-1}

# pair COMMAND...: runs it twice, with -p PORT, and prints the client's output.
pair() {
    local port
    port=$(free_port)
    taskset -c "$server_cpu" "$@" -p "$port" >server.out 2>&1 &
    eventually is_listening "$port"
    taskset -c "$client_cpu" "$@" -p "$port" 127.0.0.1 2>client.err
    wait $!
}

# The functions below take perftest's program, UCX's test, the message size and the count.
perftest_column() {
    pair madfabric run --iwarp -- "$2" -RF --source_ip 127.0.0.1 -s "$4" -n "$5" |
        awk -v size="$4" -v column="$1" '$1 == size { print $column }'
}

ucx_column() {
    pair ucx_perftest -t "$3" -s "$4" -n "$5" -w 100 -f |
        awk -v count="$5" -v column="$1" '$1 == count { print $column }'
}

our_bandwidth() { perftest_column 4 "$@"; }
our_latency() { perftest_column 5 "$@"; }
ucx_bandwidth() { ucx_column 6 "$@"; }
ucx_latency() { ucx_column 2 "$@"; }
tcp_bandwidth() { "$BUILD_DIR/tests/iwarp/plain_tcp" "$3" "$4" "$client_cpu" "$server_cpu"; }

row() {
    [[ "$1 $5" =~ ${ONLY:-.} ]] || return 0
    compare "$@"
}

for size in 65536 1048576; do
    count=$((2 ** 31 / size))
    for verb in write send read; do
        row "iWARP $verb, $size bytes" MiB/s higher our_bandwidth "plain TCP" tcp_bandwidth \
            "ib_${verb}_bw" - "$size" "$count"
    done
    row "iWARP write, $size bytes" MiB/s higher our_bandwidth "UCX put" ucx_bandwidth \
        ib_write_bw ucp_put_bw "$size" "$count"
done
row "iWARP write, 64 bytes" MiB/s higher our_bandwidth "UCX put" ucx_bandwidth \
    ib_write_bw ucp_put_bw 64 100000
for size in 8 4096; do
    row "iWARP send latency, $size bytes" us lower our_latency "UCX tag" ucx_latency \
        ib_send_lat tag_lat "$size" 20000
done
