#!/usr/bin/env bash
# madrmpp sa against saquery, and the library's paths against libibmad, on a real site's topology.
# PARTS may name some of: tables, small, paths.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
need_shared topologies/selene-compute.topo.gz

# start [OPTION OF UP]...
start() {
    madfabric down 2>/dev/null || true
    madfabric up "$@" "$SHARED_DIR/topologies/selene-compute.topo.gz" 2>/dev/null
    madfabric hosts --format json >hosts.json
    HOST=$(jq -r '.[100].name' hosts.json)
    on "$HOST" madrmpp sa -p --slid "$(jq '.[100].lid' hosts.json)" --format json |
        jq -r '.[:4000][] | "\(.dgid) \(.dlid)"' >hosts.txt
}

# ours cpu|clock RUNS QUERY [OPTION]...
ours() {
    on "$HOST" "$BUILD_DIR/tests/sa/cost" "$1" "$2" madrmpp sa "${@:3}" 2>/dev/null
}

theirs() {
    on "$HOST" "$BUILD_DIR/tests/sa/cost" "$1" "$2" saquery -t 10000 "$3" 2>/dev/null
}

resolve() {
    on "$HOST" "$BUILD_DIR/tests/sa/resolve" hosts.txt "$1"
}

libibmad() {
    resolve libibmad
}

blocking() {
    resolve blocking
}

tables() {
    local query format measure PAIRS
    for query in NR PIR LR; do
        [[ $query == PIR ]] && PAIRS=3 || PAIRS=15
        for format in text table json csv; do
            for measure in cpu clock; do
                compare "$query as $format, $measure" ms lower ours saquery theirs \
                    $measure 1 $query --format $format
            done
        done
    done
    compare 'LR as json, --no-names, cpu' ms lower ours saquery theirs \
        cpu 1 LR --format json --no-names
}

small() {
    local lid
    lid=$(jq '.[7].lid' hosts.json)
    compare 'one NodeRecord, clock' ms lower ours saquery theirs clock 30 "$lid"
    compare 'ClassPortInfo, clock' ms lower ours saquery theirs clock 30 CPI
}

# resolve_all SM
resolve_all() {
    local way
    for way in blocking async fill; do
        compare "$(wc -l <hosts.txt) paths, $way, $1" us/path lower resolve libibmad libibmad $way
    done
}

paths() {
    start
    resolve_all 'with the plugin'
    start --no-plugin
    resolve_all 'stock OpenSM'
    compare 'a cache hit' us/path lower resolve 'our query' blocking hit
}

start --no-plugin
for part in ${PARTS:-tables small paths}; do
    "$part"
done
