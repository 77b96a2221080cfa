#!/bin/bash
# Each subnet's own policy on a routed path: SL, MTU, rate, hop limit and partitions.
# shellcheck source=../cm/lib.sh
source "$(dirname "$0")/../cm/lib.sh"

head -c 100000 /dev/urandom >in

# configure SUBNET FILE LINE...
configure() {
    printf '%s\n' "${@:3}" >"$MADFABRIC_DIR/subnet$1/$2"
    kill -HUP "$(cat "$MADFABRIC_DIR/subnet$1/opensm.pid")"
}

# path_has HOST PEER JQ_CONDITION [OPTION]...
path_has() {
    on "$1" madrmpp path --format json "${@:4}" "$(host_field "$2" gid)" 2>/dev/null |
        jq -e ".[0] | $3" >/dev/null
}

arrives_on_sl() {
    transfer s1h2 s3h2 --tclass 32
    [[ $(shown server.log SL) == "$1" ]]
}

connect() {
    on s1h2 madrmpp cm connect -t 1500 --service 7 "$@" "$(host_field s3h2 gid)" in
}

# It then allows less than the near one's SA says.
narrow_far_subnet() {
    configure 3 qos-policy.conf qos-levels qos-level 'name: default' 'sl: 3' 'mtu-limit: 3' \
        'rate-limit: 3' end-qos-level end-qos-levels
    eventually path_has s3h2 s1h2 '.mtu == 1024'
}

echo 'qos TRUE' >qos.conf
fat_tree 2 3 1 --no-kernel-cm --opensm-conf qos.conf

for subnet in 1 2 3; do
    configure $subnet madrmpp.conf "tclass_sl 32 $subnet"
done
eventually path_has s1h2 s3h2 '.sl == 1' --tclass 32
eventually arrives_on_sl 3
sls_are_right() {
    madfabric capture sl.pcap
    transfer s1h2 s3h2 --tclass 32
    madfabric capture --stop
    [[ $(routed_packets sl.pcap | awk -v client="$(host_field s1h2 gid)" '
        NR == 1 { first = $3 }
        { print ($1 == client ? 1 + first - $3 : 3 - first + $3) ":" $6 ":" $7 }' |
        sort -u | xargs) == '1:32:1 2:32:2 3:32:3' ]]
}
eventually sls_are_right

narrow_far_subnet
transfer s1h2 s3h2
expect_match 'the client' "$(cat client.log)" 'received REJ, reason 26'
expect_equal MTUs "$(shown client.log MTU) $(shown server.log MTU)" '1024 1024'
expect_equal rates "$(shown server.log 'rate')" 10

start s3h2 madrmpp cm listen --service 7 --out out
configure 1 madrmpp.conf 'hop_limit 2'
eventually path_has s1h2 s3h2 '.hop_limit == 2'
expect_error 'timed out.*hop limit' connect
eventually has_drops hop_limit
configure 1 madrmpp.conf ''

expect_error 'does not have that P_Key' connect --pkey 0x8005
configure 1 partitions.conf 'Default=0x7fff: ALL=full;' 'near=0x5: ALL=full;'
eventually path_has s1h2 s3h2 '.hop_limit > 2' --pkey 0x8005
expect_error 'timed out.*P_Key' connect --pkey 0x8005
eventually has_drops pkey

madfabric link down r2 2
expect_error 'timed out.*no route' connect
eventually has_drops no_route
madfabric down

fat_tree 2 3 1 --opensm-conf qos.conf
narrow_far_subnet
transfer s1h2 s3h2
expect_equal "MTUs on the kernel's route" "$(shown client.log MTU) $(shown server.log MTU)" '1024 1024'
