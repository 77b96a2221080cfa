# shellcheck shell=bash
# Sourced after tests/interop/lib.sh: rmpp_node's server in guest 1, and its client in guest 2.
NODE=$BUILD_DIR/tests/programs/rmpp_node

# start_server BACKEND CLASS
start_server() {
    server_log=$(mktemp server.XXXXXX)
    # shellcheck disable=SC2016 # The guest's shell expands these.
    guest 1 sh -c 'echo $$ >server.pid && exec "$@" >"$0" 2>&1' "$server_log" \
        "$NODE" "$1" "$2" serve 2>/dev/null &
    server_job=$!
    eventually grep -qs ready "$server_log"
}

stop_server() {
    guest 1 kill "$(<server.pid)" || fail "the server has died: $(<"$server_log")"
    wait "$server_job" || true
}

# client BACKEND CLASS EXCHANGE...
client() {
    guest 2 timeout 45 "$NODE" "$1" "$2" "2001:db8::1%$(guest_gid_index 2 6)" "${@:3}" ||
        fail "client $1 in class $2; the server says: $(<"$server_log")"
}

# lose_packets GUEST PERCENT: of those that it sends.
lose_packets() {
    guest "$1" tc qdisc replace dev eth0 root netem limit 10000 loss "$2%"
}
