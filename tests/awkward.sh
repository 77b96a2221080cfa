# shellcheck shell=bash
# Sourced after lib.sh, for hosts on which nothing is in first place: madfab0 is a RoCE adapter,
# port 1 of madfab1 is down, and the P_Key at index 0 lets no two ports talk.

# awkward_tree HOSTS SUBNETS ROUTERS [OPTION OF UP]...
awkward_tree() {
    madfabric generate fat-tree --hosts "$1" --subnets "$2" --routers "$3" |
        sed -E 's/("H-[0-9a-f]+")\[1\]/\1[2]/; /^Ca/ { s/^Ca\t1/Ca\t2/; n; s/^\[1\]/[2]/ }' >fabric.topo
    printf '%s\n' 'Default=0x7fff : ALL=full ;' 'Useless=0x0a0a,indx0 : ALL_CAS=limited ;' >awkward.partitions
    echo "partition_config_file $PWD/awkward.partitions" >awkward.conf
    madfabric up --opensm-conf awkward.conf "${@:4}" fabric.topo
}

on() {
    madfabric run --host "$1" --roce -- "${@:2}"
}
