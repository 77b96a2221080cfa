#!/usr/bin/env bash
# The SA client's calls, against OpenSM and then against a scripted SA.
# shellcheck source=../sa/lib.sh
source "$(dirname "$0")/../sa/lib.sh"
need_check

printf 'sm_priority 8\nsminfo_polling_timeout 100\npolling_retry_number 4\n' >opensm.conf
fat_tree 8 1 1 --lmc 1 --no-plugin --opensm-conf opensm.conf
KERNEL_RMPP=1 on s1h2 "$SA_TESTS/with_opensm"

list_hosts
# shellcheck disable=SC2046 # One argument for each GID.
on s1h2 "$BUILD_DIR/docs/examples/paths" $(cut -d" " -f1 hosts.txt) | cmp - hosts.txt

mkfifo orders answers
on s1h2 "$SA_TESTS/with_opensm" 3>orders 4<answers &
tests=$!
while read -r verb first second; do
    if [[ $verb == link ]]; then
        madfabric link "$first" "$second" 1
    elif [[ $verb == standby ]]; then
        fail_over_to "$first" 4>&-
    else
        kill_sm
        start_sm "$first" 4>&-
    fi
    echo >&4
done <orders 4>answers
wait $tests

kill_sm
on s1h4 "$SA_TESTS/scripted"
