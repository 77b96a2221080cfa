#!/usr/bin/env bash
# A fabric's start and end, short of memory or descriptors.
# shellcheck source=../faults/lib.sh
source "$(dirname "$0")/../faults/lib.sh"

NO_DESCRIPTORS+="|needs 'ulimit -n' of 64"

tidy_up() {
    # Removing files takes memory too.
    [[ ${fault[0]} != allocations ]] || madfabric down 2>/dev/null
    [[ ! -e $MADFABRIC_DIR ]] || complain "it left $(find "$MADFABRIC_DIR" | head -n 5)"
    [[ -z $(processes_of "$MADFABRIC_DIR") ]] || complain "it left a process"
    madfabric down 2>/dev/null
}

up() {
    faulty madfabric up "$@" && madfabric hosts >/dev/null && madfabric down
}

# The fabric is as good as before when a command fails.
on_new_fabric() {
    madfabric up --no-sm fabric.topo || return
    faulty madfabric "$@"
    local status=$?
    if [[ $1 != down ]] || ((status)); then
        madfabric hosts >/dev/null && madfabric down
    fi
    return $status
}

madfabric generate fat-tree --hosts 2 >fabric.topo
echo 'sweep_interval 0' >extra.conf
sweep up --opensm-conf extra.conf fabric.topo
sweep faulty madfabric with --no-sm fabric.topo -- true
sweep on_new_fabric capture wire.pcap
start_sweep on_new_fabric down
sweep_descriptors on_new_fabric down
conclude
