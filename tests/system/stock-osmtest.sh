#!/usr/bin/env bash
# OpenSM's own test program, against OpenSM.
# shellcheck source=../stock.sh
source "$(dirname "$0")/../stock.sh"

# passes FLOW NAME
passes() {
    expect_match "osmtest -f $1" "$(on s1h2 osmtest -f "$1" -i inventory 2>&1 | tail -n 20)" \
        "TEST \"$2\" PASS"
}

fat_tree 40 1 1 >/dev/null
passes c 'Create Inventory'
expect_equal "nodes in the inventory" "$(grep -c '^DEFINE_NODE' inventory)" 45
# This includes the validation, service, event and multicast flows. Most of its time is sleep.
passes a 'All Validations'
passes q 'QoS: VLArb and SLtoVL'

madfabric link down s1h40 1
eventually prints '^44$' bash -c "madfabric run --host s1h2 -- saquery | grep -c 'NodeRecord dump'"
expect_match "a changed fabric" "$(on s1h2 osmtest -f v -i inventory 2>&1 | tail -n 20 || true)" \
    'TEST "Validate Inventory" FAIL'
