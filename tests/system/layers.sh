#!/usr/bin/env bash
# Each folder includes only from the folders below it.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"

cd "$SOURCE_DIR"

# forbid FOLDER REGEX
forbid() {
    expect_equal "includes against the layers in $1" \
        "$(grep -rnE --include='*.[ch]' "^#include [\"<]($2)" "$1" || true)" ""
}

# The public headers of a folder, as a regular expression.
headers_of() {
    echo "$1/|madrmpp/($(basename -a "$1"/include/madrmpp/*.h | paste -sd'|'))"
}

above_library='cmd/|fabric/|opensm_plugin/|tests/'
forbid libmadrmpp "$above_library|$(headers_of sa_client)|$(headers_of cm_router)"
forbid sa_client "$above_library|$(headers_of cm_router)"
forbid cm_router "$above_library"
forbid opensm_plugin 'cmd/|fabric/|tests/'
forbid fabric 'cmd/|opensm_plugin/|tests/'
forbid cmd/madrmpp 'fabric/|opensm_plugin/|tests/|cmd/madfabric/'
forbid cmd/madfabric 'opensm_plugin/|tests/|cmd/madrmpp/'

expect_equal "the library's knowledge of the fabric" \
    "$(grep -rlE --include='*.[ch]' 'MADFABRIC_|madfab[0-9]' libmadrmpp sa_client cm_router || true)" ""
