#!/usr/bin/env bash
# madrmpp sa against saquery, and the library's paths against libibmad, on a real site's topology
# with stock OpenSM. PARTS may name some of: tables, small, paths.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
need_shared topologies/selene-compute.topo.gz

madfabric up --no-plugin "$SHARED_DIR/topologies/selene-compute.topo.gz" 2>/dev/null
madfabric hosts --format json >hosts.json
HOST=$(jq -r '.[100].name' hosts.json)
on "$HOST" madrmpp sa -p --slid "$(jq '.[100].lid' hosts.json)" --format json |
    jq -r '.[:4000][] | "\(.dgid) \(.dlid)"' >hosts.txt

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
    local query format measure
    for query in NR PIR LR; do
        for format in text table json csv; do
            for measure in cpu clock; do
                PAIRS=5 compare "$query as $format, $measure" ms lower ours saquery theirs \
                    $measure 1 $query --format $format
            done
        done
    done
    PAIRS=5 compare 'LR as json, --no-names, cpu' ms lower ours saquery theirs \
        cpu 1 LR --format json --no-names
}

small() {
    local lid
    lid=$(jq '.[7].lid' hosts.json)
    compare 'one NodeRecord, clock' ms lower ours saquery theirs clock 30 "$lid"
    compare 'ClassPortInfo, clock' ms lower ours saquery theirs clock 30 CPI
}

paths() {
    local way
    for way in blocking async fill; do
        compare "$(wc -l <hosts.txt) paths, $way" us/path lower resolve libibmad libibmad $way
    done
    compare 'a cache hit' us/path lower resolve 'our query' blocking hit
}

for part in ${PARTS:-tables small paths}; do
    "$part"
done
