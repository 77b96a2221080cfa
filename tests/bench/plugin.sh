#!/usr/bin/env bash
# OpenSM with the plugin against the same OpenSM without it: both on core 0, clients on core 1.
# CPU time is taken under ibsim, which carries only a table's first packet, so that it leaves out
# the transfer, as on an adapter's host. Whole transfers are timed on the software fabric.
# FABRICS chooses among 648, 11664 and selene; PARTS among cpu and transfer.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../plugin/opensm.sh
source "$SOURCE_DIR/tests/plugin/opensm.sh"

declare -A opensm_pids

configure() {
    configure_opensm "$1" 'sweep_interval 0' "routing_engine $engine"
    [[ $1 == stock ]] || echo 'event_plugin_name madrmpp_opensm floor' >>"$1/opensm.conf"
}

wait_for_sweep() {
    until has_swept_more_than "$1/log" "$2"; do
        kill -0 "${opensm_pids[$1]}" || fail "OpenSM ended: $(tail -n 3 "$1/output")"
        sleep 0.1
    done
    sleep 0.5
}

start_on_ibsim() {
    configure "$1"
    IBSIM_SOCKNAME=$$$1 taskset -c 1 ibsim -s -n -N 14000 -S 2000 -P 90000 fabric.topo >/dev/null 2>&1 &
    until [[ $(ss -Hxa) == *"@$$$1:ctl"* ]]; do sleep 0.1; done
    SIM_HOST=H-$(host_guid 1 | cut -c 3-) IBSIM_SOCKNAME=$$$1 OSM_CACHE_DIR=$1 OSM_TMP_DIR=$1 LD_LIBRARY_PATH=$MODULE_PATH \
        taskset -c 0 ibsim-run opensm -F "$SCRATCH/$1/opensm.conf" >"$1/output" 2>&1 &
    opensm_pids[$1]=$!
    wait_for_sweep "$1" 0
}

start_on_madfabric() {
    configure "$1"
    MADFABRIC_DIR=$SCRATCH/$1/fabric madfabric up --no-sm fabric.topo 2>/dev/null
    MADFABRIC_DIR=$SCRATCH/$1/fabric start_opensm "$1" "$(host_guid 1)" taskset -c 0
    opensm_pids[$1]=$opensm_pid
    wait_for_sweep "$1" 0
}

stop_all() {
    local side
    { jobs -p | xargs -r kill -KILL && wait; } 2>/dev/null || true
    for side in stock plugin; do
        MADFABRIC_DIR=$SCRATCH/$side/fabric madfabric down 2>/dev/null || true
    done
    rm -rf stock plugin
}
trap 'stop_all; clean_up' EXIT

# host_guid N: the node GUID of the file's Nth host.
host_guid() {
    awk -F '"' -v n="$1" '/^Ca/ && !/Aggregation/ && !--n { print "0x" substr($2, 3) }' fabric.topo
}

# write_queries FILE COUNT FORMAT: FORMAT may hold SGID, DGID, SLID and DLID, of random hosts.
write_queries() {
    awk -F '"' '/^Switch/ { print "0x" substr($2, 3) }' fabric.topo >switches
    awk -v count="$2" -v format="$3" '
        function fill(side,    port) {
            port = int(rand() * ports)
            sub(side "GID", gids[port], line)
            sub(side "LID", lids[port], line)
        }
        NR == FNR { is_switch[$1]; next }
        NF && !($1 in is_switch) {
            lids[ports + 0] = $2
            gids[ports++] = "fe80::" substr($1, 3, 4) ":" substr($1, 7, 4) ":" substr($1, 11, 4) ":" substr($1, 15)
        }
        END { while (count-- > 0) { line = format; fill("S"); fill("D"); print line } }
    ' switches plugin/guid2lid >"$1"
}

# measure SIDE QUERIES JQ_FIGURE
measure() {
    local launcher=(env IBSIM_SOCKNAME="$$$1" SIM_HOST="H-${client_host#0x}" ibsim-run)
    [[ $part == cpu ]] || launcher=(env MADFABRIC_DIR="$SCRATCH/$1/fabric" madfabric run --host "$client_host" --)
    taskset -c 1 "${launcher[@]}" "$PATH_CLIENT" time "${opensm_pids[$1]}" <"$2" \
        2> >(grep -v sim_connect >&2) | jq "$3"
}

with_plugin() {
    measure plugin "$@"
}

stock() {
    measure stock "$@"
}

floor() {
    measure plugin floor.queries "$2"
}

# records_in QUERIES: ibsim's client cannot count them.
records_in() {
    local before
    sleep 0.6
    before=$(metric plugin/madrmpp.prom records_total)
    with_plugin "$1" . >/dev/null
    sleep 0.6
    echo $(($(metric plugin/madrmpp.prom records_total) - before))
}

cpu_time() {
    cat /proc/"${opensm_pids[$1]}"/task/*/schedstat | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

sweep() {
    local before sweeps
    before=$(cpu_time "$1")
    sweeps=$(count_sweeps "$1/log")
    kill -HUP "${opensm_pids[$1]}"
    wait_for_sweep "$1" "$sweeps"
    jq -n "($(cpu_time "$1") - $before) / 1e6"
}

sweep_with_plugin() {
    sweep plugin
}

sweep_stock() {
    sweep stock
}

memory_of() {
    awk '/VmRSS/ { print $2 / 1024 }' "/proc/${opensm_pids[$1]}/status"
}

compare_cpu() {
    local per_query='.cpu / .queries / 1000' ours theirs records
    write_queries gid.queries 4000 'get sgid=SGID dgid=DGID'
    write_queries floor.queries 4000 'get sgid=SGID dgid=DGID modifier=1'
    write_queries lid.queries 500 'get slid=SLID dlid=DLID'
    write_queries one.queries "$tables" 'table sgid=SGID'

    compare "$name Get by GID, CPU" us lower with_plugin stock stock gid.queries "$per_query"
    compare "$name Get by GID, CPU" us lower with_plugin 'no work' floor gid.queries "$per_query"
    compare "$name Get by LID, CPU" us lower with_plugin stock stock lid.queries "$per_query"
    ours=$(memory_of plugin) theirs=$(memory_of stock)
    report "$name memory" MiB "$ours" stock "$theirs" "$(jq -n "$theirs / $ours")"
    records=$(records_in one.queries)
    compare "$name one-to-all, CPU a record" ns lower with_plugin stock stock one.queries ".cpu / $records"
}

compare_all_to_all() {
    ((long_pairs)) || return 0
    echo table >all.queries
    PAIRS=$long_pairs compare "$name all-to-all, CPU a record" ns lower with_plugin stock stock \
        all.queries ".cpu / $(records_in all.queries)"
}

compare_sweeps() {
    PAIRS=$((long_pairs ? long_pairs : 1)) compare "$name heavy sweep, CPU" ms lower \
        sweep_with_plugin stock sweep_stock
}

# The pause lets the plugin take a new snapshot, which it does not do back to back.
with_stale_snapshot() {
    sleep 0.3
    with_plugin "$@"
}

compare_transfers() {
    local per_query='.elapsed / .queries / 1e6'
    write_queries tables "$tables" 'table sgid=SGID'
    # A new client's first long transfer is slow, whatever it carries, so another table goes first.
    { echo nodes && cat tables; } >one.queries
    head -n 2 one.queries >first.queries
    write_queries lid.queries 500 'get slid=SLID dlid=DLID'
    # Any request about alias GUIDs makes the snapshot stale.
    sed '1a alias 1 1 1' first.queries >stale.queries
    printf 'nodes\ntable\n' >all.queries

    grep -o 'took a snapshot.*' plugin/log | tail -n 1
    compare "$name Get by LID, elapsed" us lower with_plugin stock stock lid.queries "$per_query * 1000"
    PAIRS=1 compare "$name first one-to-all, elapsed" ms lower with_plugin stock stock first.queries "$per_query"
    compare "$name one-to-all, elapsed" ms lower with_plugin stock stock one.queries "$per_query"
    compare "$name one-to-all, CPU with RMPP" us lower with_plugin stock stock one.queries \
        '.cpu / .queries / 1000'
    compare "$name one-to-all, stale snapshot" ms lower with_stale_snapshot stock stock \
        stale.queries "$per_query"
    if [[ $name == 648 ]]; then
        compare "$name all-to-all, elapsed" ms lower with_plugin stock stock all.queries "$per_query"
    fi
}

for name in ${FABRICS:-648 11664 selene}; do
    # All-to-all at 11,664 hosts would be 11 GB, which no MAD can hold.
    case $name in
    648) tables=200 long_pairs=9 engine=ftree ;;
    selene) tables=20 long_pairs=1 engine=minhop ;;
    *) tables=10 long_pairs=0 engine=ftree ;;
    esac
    if [[ $name == selene ]]; then
        need_shared topologies/selene-compute.topo.gz
        zcat "$SHARED_DIR/topologies/selene-compute.topo.gz" >fabric.topo
    else
        madfabric generate fat-tree --hosts "$name" >fabric.topo
    fi
    client_host=$(host_guid 2)
    for part in ${PARTS:-cpu transfer}; do
        for side in plugin stock; do
            if [[ $part == cpu ]]; then start_on_ibsim $side; else start_on_madfabric $side; fi
        done
        if [[ $part == cpu ]]; then
            compare_cpu
            compare_all_to_all
            compare_sweeps
        else
            compare_transfers
        fi
        stop_all
    done
done
