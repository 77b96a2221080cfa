#!/usr/bin/env bash
# perfquery's counters follow verbs traffic along its route, and nowhere else.
# shellcheck source=../stock.sh
source "$(dirname "$0")/../stock.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

# s1hN is on port N of the one switch.
fat_tree 5 1 1 >/dev/null
switch=$(on s1h1 smpquery -D portinfo 0,1 0 | field Lid)

# counted PORT NAME
counted() {
    on s1h1 perfquery -x "$switch" "$1" | field "$2"
}

# expect_about WHAT ACTUAL EXPECTED SLACK: management traffic may come on top.
expect_about() {
    (($2 >= $3 && $2 <= $3 + $4)) || fail "$1: got $2, expected $3"
}

# Each 4,096 bytes are a packet, with 24 bytes of headers and ICRC.
on s1h1 perfquery -R -a "$switch"
both ibv_rc_pingpong -m 4096 -s 65536 -n 100 >/dev/null
for port in 2 3; do
    for way in Xmit Rcv; do
        expect_about "port $port's ${way}Pkts" "$(counted $port Port${way}Pkts)" 1600 1700
        expect_about "port $port's ${way}Data" "$(counted $port Port${way}Data)" \
            $((1600 * (4096 + 24) / 4)) 20000
    done
done
expect_about "a bystander's packets" "$(counted 4 PortXmitPkts)" 0 50

# A multicast packet counts on each branch of its tree.
on s1h1 perfquery -R -a "$switch"
start_server mckey -m 224.1.2.3 -b "$(host_field "$SERVER" ip)" -C 200
eventually prints '^ *port_gid|PortGid' on s1h1 saquery MCMR --smkey 1 --gid "$(host_field "$SERVER" gid)"
run_client mckey -s -m 224.1.2.3 -b "$(host_field "$CLIENT" ip)" -C 200 >/dev/null
expect_about "a member's packets" "$(counted 2 PortXmitPkts)" 200 50
expect_about "another host's packets" "$(counted 4 PortXmitPkts)" 0 50
