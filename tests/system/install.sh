#!/usr/bin/env bash
# The tarball installs as docs/install.md says, works with the source gone, and uninstalls.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=../manual/lib.sh
source "$SOURCE_DIR/tests/manual/lib.sh"
# shellcheck source=../manual/installed.sh
source "$SOURCE_DIR/tests/manual/installed.sh"

unpack_tarball
expect_equal "objects in the tarball" "$(find source -name "*.o")" ""
in_source source CFLAGS=-O0 "By hand"
uninstall_but_keep source

check_library
check_manual
check_main_job
mkdir how-to
cd how-to
run_examples "$prefix/share/doc/madrmpp/how-to-library.md" >output
expect_equal "the how-to" "$(<output)" $'1000\nhello from client\nhello from client++'
