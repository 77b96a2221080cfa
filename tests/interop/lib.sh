# shellcheck shell=bash
# Sourced by the interop tests.
# shellcheck source=../lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=guest/boot.sh
source "$SOURCE_DIR/tests/interop/guest/boot.sh"
