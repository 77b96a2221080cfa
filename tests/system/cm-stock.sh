#!/bin/bash
# Stock librdmacm programs over the fabric's kernel CM, across a router, and against our library.
# shellcheck source=../cm/lib.sh
source "$(dirname "$0")/../cm/lib.sh"

fat_tree 2 2 2 --lmc 1
near_ip=$(host_field s1h2 ip) far_ip=$(host_field s2h2 ip) far=$(host_field s2h2 gid)

# pair PORT SERVER_WORDS CLIENT_WORDS
pair() {
    # shellcheck disable=SC2086 # Each is a command line.
    on s2h2 $2 >server.log 2>&1 &
    server=$!
    # shellcheck disable=SC2086
    client s2h2 "$1" on s1h2 $3
    finish
}

# No process runs on that host.
expect_match rping "$(on s1h2 rping -c -a "$far_ip" 2>&1)" 'RDMA_CM_EVENT_REJECTED, error 8'
expect_match udaddy "$(on s1h2 udaddy -s "$far_ip" 2>&1)" 'RDMA_CM_EVENT_UNREACHABLE, error: 1'

pair 7174 'rping -s -C 5 -V' "rping -c -a $far_ip -C 5 -V"
pair 7471 'ucmatose -c 20' "ucmatose -c 20 -s $far_ip"
pair 7471 'ucmatose -m' "ucmatose -m -s $far_ip"
pair 18515 'ib_send_bw -R -n 50' "ib_send_bw -R -n 50 $far_ip"
pair 7174 udaddy "udaddy -s $far_ip"
pair 7471 "ucmatose -f gid -b $far" "ucmatose -f gid -b $(host_field s1h2 gid) -s $far"

# Two servers on one host, and a port that is taken.
on s2h2 rping -s -P -p 7001 >/dev/null 2>&1 &
pair 7002 'rping -s -C 1 -p 7002' "rping -c -a $far_ip -C 1 -p 7002"
client s2h2 7001 on s1h2 rping -c -a "$far_ip" -C 1 -p 7001
expect_match rping "$(on s2h2 rping -s -p 7001 2>&1)" 'rdma_bind_addr'

# Only a living listener on that host and port ends a wait.
madfabric wait --host s2h2 --timeout 0
expect_error 'after 0 s, no rdma_cm program on s2h2 listens on port 7002' \
    madfabric wait --host s2h2 --port 7002 --timeout 0
expect_error 'no rdma_cm program on s1h2 listens$' madfabric wait --host s1h2 --timeout 0

# Our client reaches a stock server, which then turns out to speak another protocol.
connect() {
    on s1h2 madrmpp cm connect -v --service $((0x01060000 + 7001)) "$@" "$far" /dev/null 2>&1
}
expect_match 'without addresses' "$(connect)" 'needs --ip'
expect_match 'with addresses' "$(connect --ip "$near_ip,$far_ip" | tr '\n' ' ')" \
    'sent RTU.*transfer protocol'
