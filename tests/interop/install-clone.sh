#!/usr/bin/env bash
# A clone installs as the README says, works with the source gone, and uninstalls.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=../manual/lib.sh
source "$SOURCE_DIR/tests/manual/lib.sh"
# shellcheck source=../manual/installed.sh
source "$SOURCE_DIR/tests/manual/installed.sh"

if ! git clone -q "file://$SOURCE_DIR" clone; then
    echo "SKIP: $SOURCE_DIR cannot be cloned"
    exit 77
fi
(cd clone && eval "$(grep '^    ./bootstrap install' README)")
uninstall_but_keep clone
check_library
check_manual
check_main_job
