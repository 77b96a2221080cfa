#!/usr/bin/env bash
# The emulated umad device behaves as Linux's does.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"

fat_tree 4 2 1
on s1h2 "$BUILD_DIR/tests/programs/umad_device"

madfabric run --host s1h2 --no-umad -- ibstat >/dev/null || fail "sysfs needs no umad access"
if madfabric run --host s1h2 --no-umad -- smpquery -D nodeinfo 0 2>/dev/null; then
    fail "--no-umad let smpquery in"
fi
