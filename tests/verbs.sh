# shellcheck shell=bash
# Sourced after lib.sh by the scripts that run a stock server and its client.

# Where the two run. A script may set others.
SERVER=s1h2
CLIENT=s1h3

# start_server COMMAND...
start_server() {
    timeout 120 madfabric run --host "$SERVER" -- "$@" >server.out 2>&1 &
    SERVER_PID=$!
}

# run_client COMMAND...: prints its output. It and the server must both succeed.
run_client() {
    timeout 120 madfabric run --host "$CLIENT" -- "$@" >client.out 2>&1 ||
        fail "'$*': $(cat client.out server.out)"
    wait "$SERVER_PID" || fail "the server of '$*': $(cat server.out)"
    cat client.out
}

# both PROGRAM [OPTION]...: for those that meet over TCP, at the port that -p names.
both() {
    local port
    port=$(free_port)
    start_server "$@" -p "$port"
    eventually is_listening "$port"
    run_client "$@" -p "$port" "$(host_field "$SERVER" ip)"
}

# perftest_column NUMBER: from the row of results in perftest's output.
perftest_column() {
    awk -v column="$1" '/#bytes/ { getline; print $column }'
}

# drops REASON
drops() {
    madfabric status --format json | jq ".drops.$1"
}
