#!/usr/bin/env bash
# Merges build/bench.json into docs/speed.json, and draws the tables of docs/speed.md and its chart.
set -euo pipefail
cd "$(dirname "$0")"
DOCS=../../docs
RESULTS=${BUILD_DIR:-../../build}/bench.json

# replace FILE COMMAND...: with its output, unless it fails.
replace() {
    local text
    text=$("${@:2}")
    printf '%s\n' "$text" >"$1"
}

# draw FUNCTION: one of page.jq's.
draw() {
    jq -r -L . --rawfile page $DOCS/speed.md "include \"page\"; $1(\$page)" $DOCS/speed.json
}

chart() {
    draw chart_data | gnuplot - chart.gp
}

# shellcheck disable=SC2016 # The variable is one of jq's.
[[ ! -e $RESULTS ]] || replace $DOCS/speed.json \
    jq -r -L . --slurpfile new "$RESULTS" 'include "rows"; merge($new[0]) | one_a_line' $DOCS/speed.json
replace $DOCS/speed.md draw page
replace $DOCS/speed.svg chart
