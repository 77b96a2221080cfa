# shellcheck shell=bash
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

SA_TESTS=$BUILD_DIR/tests/sa
SUBNET_DIR=$MADFABRIC_DIR/subnet1

is_gone() {
    [[ ! -e /proc/$1/fd/0 ]]
}

# The first subnet's SM dies without a word.
kill_sm() {
    local pid=${SM_PID:-$(<"$SUBNET_DIR/opensm.pid")}
    { kill -KILL "$pid" && wait "$pid"; } 2>/dev/null || true
    eventually is_gone "$pid"
}

# start_sm HOST: returns at once.
start_sm() {
    OSM_CACHE_DIR=$SUBNET_DIR madfabric run --host "$1" -- \
        opensm -F "$SUBNET_DIR/opensm.conf" </dev/null >/dev/null &
    SM_PID=$!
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
