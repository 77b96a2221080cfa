#!/usr/bin/env bash
# The benchmark's arithmetic, that a row which fails costs no other, and the page drawn from it.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"

cat >part.sh <<'END'
source "$SOURCE_DIR/tests/bench/lib.sh"
PAIRS=1
rows() {
    compare time ms 'echo 2' slow 'echo 8' fast 'echo 1'
    compare fails ms 'echo 1; false' peer 'echo 1'
    compare silent ms true peer 'echo 1'
    compare zero ms 'echo 0' peer 'echo 1'
    compare miscounted ms 'checked 2 x echo x' peer 'echo 1'
    compare rate MiB/s 'echo 12345' peer 'echo 1000'
}
broken() { false; }
last() { grow growth µs echo 1,000 10; }
sections rows broken last
END
export SOURCE_DIR BUILD_DIR
BENCH_JSON=$SCRATCH/rows env -u SECTIONS -u ONLY bash part.sh >out 2>errors && fail "it succeeded"
expect_equal rows "$(jq -r '"\(.work) \(.ours) \(.ratio)"' rows | paste -sd,)" \
    'time 2 4,time 2 0.5,rate 12300 12.3,growth 1000 0.01'
expect_equal failures "$(grep -o 'part: [a-z]*' errors | cut -c 7- | xargs)" \
    'fails silent zero miscounted broken'

# shellcheck disable=SC2016 # The variable is one of jq's.
jq -r -L "$SOURCE_DIR/tests/bench" --rawfile page "$SOURCE_DIR/docs/speed.md" 'include "page"; page($page)' \
    "$SOURCE_DIR/docs/speed.json" | diff - "$SOURCE_DIR/docs/speed.md" ||
    fail "docs/speed.md is stale: run ./bootstrap figures"
