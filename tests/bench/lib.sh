# shellcheck shell=bash
# Sourced by benchmarks. Each result is a row on stdout and a line of JSON in $BENCH_JSON.
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

BENCH_JSON=${BENCH_JSON:-/dev/null}

median() {
    jq -s 'sort | .[length / 2 | floor]' <<<"$*"
}

# report WORK UNIT OURS PEER_NAME PEER RATIO
report() {
    printf '%-44s ours %10.6g %-6s %-14s %10.6g %-6s ratio %6.2f\n' "$1" "$3" "$2" "$4" "$5" "$2" "$6"
    jq -nc --arg work "$1" --arg unit "$2" --argjson ours "$3" --arg peer_name "$4" \
        --argjson peer "$5" --argjson ratio "$6" '$ARGS.named' >>"$BENCH_JSON"
}

# compare WORK UNIT higher|lower OUR_FUNCTION PEER_NAME PEER_FUNCTION [ARGUMENT]...
# Each function does the work once and prints one figure; the third word says which way is better.
# Runs $PAIRS interleaved pairs and reports medians. A ratio above 1 means that ours is ahead.
compare() {
    local ours=() peers=() ratios=() our_figure peer_figure pair ratio='.[0] / .[1]'
    [[ $3 == higher ]] || ratio='.[1] / .[0]'
    for ((pair = 0; pair < ${PAIRS:-9}; pair++)); do
        our_figure=$("$4" "${@:7}")
        peer_figure=$("$6" "${@:7}")
        [[ $our_figure && $peer_figure ]] || fail "$1: a run printed no figure"
        ours+=("$our_figure")
        peers+=("$peer_figure")
        ratios+=("$(jq -s "$ratio" <<<"$our_figure $peer_figure")")
    done
    report "$1" "$2" "$(median "${ours[@]}")" "$5" "$(median "${peers[@]}")" \
        "$(median "${ratios[@]}")"
}
