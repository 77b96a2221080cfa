#!/usr/bin/env bash
# The longest message, 1 GiB, written and read across a router.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

fat_tree 4 2 1
SERVER=s2h2
peers move $((1 << 30))
wait "$SERVER_PID"
