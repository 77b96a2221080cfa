#!/bin/bash
# Connections set up and torn down across a router, QPs included, against loopback TCP.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../cm/lib.sh
source "$SOURCE_DIR/tests/cm/lib.sh"

COUNT=${COUNT:-20000}

# churn COUNT [OPTION]...
churn() {
    start s2h2 "$CM_TESTS/churn" -n "$@"
    on s1h2 "$CM_TESTS/churn" -n "$@" "$far"
    finish
}

ours() {
    churn "$COUNT" "$@"
}

tcp() {
    "$CM_TESTS/tcp_churn" "$COUNT"
}

tcp_in_lockstep() {
    "$CM_TESTS/tcp_churn" "$COUNT" lockstep
}

many_open() {
    churn 100000 -w 64 -k -t
}

few_open() {
    churn 10000 -w 64 -k -t
}

file_by_cm() {
    local begin=$EPOCHREALTIME
    start s2h2 madrmpp cm listen --service 7 --out /dev/null
    on s1h2 madrmpp cm connect --service 7 "$far" in
    finish
    jq -n "512 / ($EPOCHREALTIME - $begin)"
}

file_by_pipe() {
    local begin=$EPOCHREALTIME
    dd if=in bs=256K status=none | dd of=/dev/null bs=256K status=none
    jq -n "512 / ($EPOCHREALTIME - $begin)"
}

head -c 512M /dev/zero >in
for route in ${ROUTES:-own kernel}; do
    if [[ $route == own ]]; then
        fat_tree 2 2 2 --lmc 1 --no-kernel-cm
    else
        fat_tree 2 2 2 --lmc 1
    fi
    far=$(host_field s2h2 gid)
    compare "$route CM, 64 connects in flight" conn/s higher ours TCP tcp -w 64
    compare "$route CM, one at a time" conn/s higher ours TCP tcp -w 1
    PAIRS=3 compare "$route CM, one at a time" conn/s higher ours 'TCP, lockstep' tcp_in_lockstep -w 1
    if [[ $route == own ]]; then
        PAIRS=3 compare 'own CM, 100,000 open at once' conn/s higher many_open '10,000 open' few_open
        bytes=$(churn 100000 -w 64 -k -q -m)
        report 'own CM, state of each open connection' bytes "$bytes" limit 1024 "$(jq -n "1024 / $bytes")"
        PAIRS=5 compare 'cm connect, a file of 512 MiB' MiB/s higher file_by_cm 'a local pipe' file_by_pipe
    fi
    madfabric down
done
