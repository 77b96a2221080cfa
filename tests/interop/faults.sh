#!/usr/bin/env bash
# The sweeps of faults, with every allocation failing in turn.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"

for sweep in commands transfers library fabric plugin; do
    EVERY_FAULT=1 bash "$SOURCE_DIR/tests/system/faults-$sweep.sh"
done
