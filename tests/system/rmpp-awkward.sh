#!/usr/bin/env bash
# madrmpp rmpp on hosts whose first device, port and P_Key are all the wrong ones.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"
# shellcheck source=../awkward.sh
source "$SOURCE_DIR/tests/awkward.sh"

awkward_tree 3 2 1
seq 10000 >file
for host in s1h3 s2h2; do
    on $host madrmpp rmpp recv --linger 0 >copy &
    on s1h2 madrmpp rmpp send --to "$(host_field $host gid)" file
    wait $!
    cmp file copy
done

expect_error "port is down" on s1h2 madrmpp rmpp recv -C madfab1 -P 1
expect_error "must be an IP address" on s1h2 madrmpp rmpp send -C madfab0 --to s1h3 file
