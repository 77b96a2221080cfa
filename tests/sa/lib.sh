# shellcheck shell=bash
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

SA_TESTS=$BUILD_DIR/tests/sa
SUBNET_DIR=$MADFABRIC_DIR/subnet1

# The first subnet's SM dies without a word.
kill_sm() {
    local pid=${SM_PID:-$(<"$SUBNET_DIR/opensm.pid")}
    { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
    await_end "$pid"
}

# start_sm HOST [OPTION]...: returns at once.
start_sm() {
    OSM_CACHE_DIR=$SUBNET_DIR madfabric run --host "$1" -- \
        opensm -F "$SUBNET_DIR/opensm.conf" "${@:2}" </dev/null >/dev/null &
    SM_PID=$!
}

# restart_sm HOST: returns when the new SM has swept. Like a service manager, it starts OpenSM again
# if that ends early: for a moment before its first sweep, it takes queries that it is not ready for.
restart_sm() {
    local log=$SUBNET_DIR/opensm.log deadline=$((SECONDS + 120)) sweeps tries=1
    kill_sm
    sweeps=$(grep -c 'SUBNET UP' "$log")
    start_sm "$1"
    until (($(grep -c 'SUBNET UP' "$log") > sweeps)); do
        ((SECONDS < deadline && tries <= 3)) || fail "OpenSM did not come up: $(tail "$log")"
        if ! kill -0 "$SM_PID" 2>/dev/null; then
            echo "OpenSM ended early: $(tail -n 3 "$log")" >&2
            tries=$((tries + 1))
            start_sm "$1"
        fi
        sleep 0.05
    done
}

is_standby() {
    on s1h2 sminfo "$(host_field "$1" lid)" 2>&1 | grep -q SMINFO_STANDBY
}

# fail_over_to HOST: an SM there stands by, and the master dies. Among equals the lowest GUID wins,
# so each new standby has a lower priority than the last.
fail_over_to() {
    local master=${SM_PID:-$(<"$SUBNET_DIR/opensm.pid")}
    STANDBY_PRIORITY=$((${STANDBY_PRIORITY:-8} - 1))
    start_sm "$1" --priority "$STANDBY_PRIORITY"
    eventually is_standby "$1"
    SM_PID=$master kill_sm
}

# Writes "GID LID" for each host to hosts.txt.
list_hosts() {
    madfabric hosts --format json | jq -r '.[] | "\(.gid) \(.lid)"' >hosts.txt
}

need_check() {
    [[ -x $SA_TESTS/scripted ]] && return
    echo "SKIP: built without Check"
    exit 77
}
