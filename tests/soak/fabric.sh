#!/usr/bin/env bash
# fabric.sh [OPTION OF UP]...: for $SOAK_SECONDS, cables are pulled, packets damaged, OpenSMs
# restarted and clients killed, as $SOAK_SEED chooses. Any job may fail meanwhile, but none may hang
# or give a wrong byte, all must work again afterwards, and no process that stays may grow.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=visitors.sh
source "$SOURCE_DIR/tests/soak/visitors.sh"
# shellcheck source=residents.sh
source "$SOURCE_DIR/tests/soak/residents.sh"

SOAK_SECONDS=${SOAK_SECONDS:-1200}
SOAK_SEED=${SOAK_SEED:-$SRANDOM}
declare -A sm_pids=()

# pick WORD...: sets $picked, since a subshell would not move the seeded numbers on.
pick() {
    picked=${*:RANDOM % $# + 1:1}
}

pull_a_cable() {
    pick "r$((RANDOM % 4 + 1)) $((RANDOM % 2 + 1))" "s$((RANDOM % 3 + 1))h$((RANDOM % 8 + 1)) 1" \
        "s$((RANDOM % 3 + 1))leaf1 $((RANDOM % 18 + 19))"
    # shellcheck disable=SC2086 # A node and a port.
    madfabric link down $picked && sleep "$((RANDOM % 3)).$((RANDOM % 10))" && madfabric link up $picked
}

damage_packets() {
    madfabric fault --seed "$RANDOM" --drop "0.0$((RANDOM % 4))" --duplicate "0.0$((RANDOM % 4))" \
        --reorder "0.0$((RANDOM % 4))" --corrupt "0.0$((RANDOM % 2))"
    sleep $((RANDOM % 3 + 1))
    madfabric fault --clear
}

# The third subnet's OpenSM stays, to show what the plugin keeps.
restart_an_sm() {
    local subnet=$((RANDOM % 2 + 1))
    local directory=$MADFABRIC_DIR/subnet$subnet
    local pid=${sm_pids[$subnet]:-$(<"$directory/opensm.pid")}
    pick KILL TERM
    { kill "-$picked" "$pid" && wait "$pid"; } 2>/dev/null || true
    await_end "$pid"
    sleep "0.$((RANDOM % 10))"
    OSM_CACHE_DIR=$directory madfabric run --host "s${subnet}h1" -- \
        opensm -F "$directory/opensm.conf" </dev/null >/dev/null &
    sm_pids[$subnet]=$!
}

force_a_sweep() {
    kill -HUP "${residents[opensm]}"
}

echo "seed $SOAK_SEED, $SOAK_SECONDS s"
RANDOM=$SOAK_SEED
# QPs and SA queries give up in seconds, and a lost trap is made good soon.
printf '%s\n' 'subnet_timeout 15' 'sweep_interval 2' >impatient.conf
fat_tree 40 3 2 --lmc 1 --opensm-conf impatient.conf "$@"
make_files
start_residents
start_visitors

end=$((SECONDS + SOAK_SECONDS))
while ((SECONDS < end)); do
    pick pull_a_cable pull_a_cable pull_a_cable damage_packets restart_an_sm force_a_sweep
    echo "$picked" >>troubles
    "$picked"
    sleep "$((RANDOM % 2)).$((RANDOM % 10))"
    check_residents
    check_visitors
done

stop_visitors
for job in "${JOBS[@]}"; do
    eventually visit "$job" "$HANG_SECONDS"
done
expect_recovery
check_visitors
sort troubles | uniq -c
cut -d' ' -f1,2 visits | sort | uniq -c
expect_flat_memory
