#!/bin/bash
# 10,000 random flows through a chain of three subnets, every packet read back by tshark.
# shellcheck source=../cm/lib.sh
source "$(dirname "$0")/../cm/lib.sh"

fat_tree 2 3 4 --lmc 3
check_flows 3 10000
check_shares 4 3
echo 'ok: both directions of each flow use the same LIDs in every subnet'
