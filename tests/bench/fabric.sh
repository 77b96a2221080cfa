#!/usr/bin/env bash
# madfabric beside ibsim: the same topology, the same OpenSM and the same diagnostics.
# FABRIC_SIZES chooses among numbers of hosts and "selene", the largest real file.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"

SELENE=$SHARED_DIR/topologies/selene-compute.topo.gz
export IBSIM_SOCKNAME=madrmpp-bench-$$ OSM_CACHE_DIR=$SCRATCH/opensm OSM_TMP_DIR=$SCRATCH/opensm
declare -A figures

# record WORK FIGURE, for the current side.
record() {
    figures[$side $1]+=" $2"
}

milliseconds_since() {
    echo "$((${EPOCHREALTIME/./} - ${1/./}))e-3"
}

status_kib() {
    awk -v keys="^($2):" '$1 ~ keys { sum += $2 } END { print sum }' "/proc/$1/status"
}

ours_start() {
    madfabric up --no-sm fabric.topo >/dev/null
}

ours_prepare() {
    # The keeper is the one process that holds something in the fabric's directory.
    server=$(find /proc/[0-9]*/fd -lname "$MADFABRIC_DIR*" -print -quit 2>/dev/null || true)
    server=${server#/proc/} && server=${server%%/*}
    client=(madfabric run --host "0x$origin" --)
}

# The keeper's own memory, and all shared memory whether or not it has touched it.
ours_kib() {
    local shared
    shared=$(find "/proc/$server/fd" -lname '/memfd:*' -exec stat -Lc %b {} + | jq -s 'add / 2')
    echo $(($(status_kib "$server" 'RssAnon|RssFile') + shared))
}

ours_stop() {
    madfabric down
}

ibsim_start() {
    rm -f ibsim.out && mkfifo ibsim.out
    stdbuf -oL ibsim -s -n -N "$nodes" -S "$switches" -P "$ports" fabric.topo >ibsim.out 2>&1 &
    server=$!
    exec 3<ibsim.out
    grep -qm1 'simulator ready' <&3 || fail "ibsim did not start"
}

ibsim_prepare() {
    cat <&3 >/dev/null &
    client=(env "SIM_HOST=H-$origin" ibsim-run)
}

ibsim_kib() {
    status_kib "$server" VmRSS
}

ibsim_stop() {
    kill "$server"
    wait || true
}

# run_opensm [WRAPPER]...: one sweep of a fabric that it has never seen.
run_opensm() {
    rm -rf opensm && mkdir opensm
    "${client[@]}" "$@" opensm --once -F /dev/null -f "$SCRATCH/opensm/log" >/dev/null 2>&1
    grep -q 'SUBNET UP' opensm/log || fail "$side: no SUBNET UP"
}

time_subnet_up() {
    local start=$EPOCHREALTIME month day time microseconds
    run_opensm
    read -r month day time microseconds _ < <(grep -m1 'SUBNET UP' opensm/log)
    record "SUBNET UP" "$(($(date -d "$month $day $time" +%s)$microseconds - ${start/./}))e-3"
}

measure() {
    local start=$EPOCHREALTIME
    "${side}_start"
    record load "$(milliseconds_since "$start")"
    "${side}_prepare"
    time_subnet_up
    start=$EPOCHREALTIME
    "${client[@]}" ibnetdiscover >found.topo 2>/dev/null
    record ibnetdiscover "$(milliseconds_since "$start")"
    expect_equal "$side: nodes found" "$(grep -cE '^(Switch|Ca)' found.topo)" "$nodes"
    record "SMP round trip" "$("${client[@]}" "$BUILD_DIR/tests/bench/smp_round_trip" 0,1 10000 2>/dev/null)"
    record memory "$(jq -n "$("${side}_kib") / 1024")"
    "${side}_stop"
}

# report_pairs WORK UNIT
report_pairs() {
    local mine=${figures[ours $1]} theirs=${figures[ibsim $1]} quotients
    quotients=$(jq -s '. as $all | (length / 2) as $pairs | range($pairs) | $all[$pairs + .] / $all[.]' \
        <<<"$mine $theirs")
    report "$size: $1" "$2" "$(median "$mine")" ibsim "$(median "$theirs")" "$(median "$quotients")"
}

# The shares of OpenSM's CPU samples that are in our library or in anything that it calls: at work,
# and in poll with nothing to do until OpenSM sends more.
report_share() {
    local side=ours work waiting
    if ! perf record -o perf.data -e cpu-clock true >/dev/null 2>&1; then
        echo "$size: no profile, since perf is missing or not allowed"
        return
    fi
    ours_start
    ours_prepare
    run_opensm perf record -o perf.data -e cpu-clock -F $((3000000 / nodes)) --call-graph dwarf,8192
    ours_stop
    read -r work waiting < <(perf script -i perf.data -F ip,sym,dso --no-inline 2>/dev/null |
        awk -v RS= '/libmadfabric/ { count[/sched_yield|inbox_sleep/]++ } /clone|_start/ { whole++ }
            END { if (whole > NR * 0.9) print 100 * count[0] / NR, 100 * count[1] / NR }') ||
        fail "perf could not unwind OpenSM's stacks"
    report "$size: our work in OpenSM's CPU time" % "$work" "the target" 10 "$(jq -n "10 / $work")"
    report "$size: the same with our waiting" % "$(jq -n "$work + $waiting")" "the target" 10 \
        "$(jq -n "10 / ($work + $waiting)")"
}

for size in ${FABRIC_SIZES:-648 2000 selene 11664}; do
    if [[ $size != selene ]]; then
        madfabric generate fat-tree --hosts "$size" >fabric.topo
    elif ! zcat "$SELENE" >fabric.topo 2>/dev/null; then
        echo "SKIP: $SELENE is absent"
        continue
    fi
    origin=$(awk '/^# Initiated from node/ { print $5 }' fabric.topo)
    read -r nodes switches ports < <(awk '/^(Switch|Ca)\t/ { nodes++; ports += $2 }
        /^Switch\t/ { switches++ } END { print nodes, switches, ports + switches }' fabric.topo)
    figures=()
    for ((pair = 0; pair < ${PAIRS:-$((nodes < 1000 ? 5 : nodes < 4000 ? 3 : 1))}; pair++)); do
        for side in ours ibsim; do
            measure
        done
    done
    report_pairs load ms
    report_pairs "SUBNET UP" ms
    report_pairs ibnetdiscover ms
    report_pairs "SMP round trip" us
    report_pairs memory MiB
    report_share
done
