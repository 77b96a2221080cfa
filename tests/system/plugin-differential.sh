#!/usr/bin/env bash
# Within a subnet the plugin's answers are stock OpenSM's. tests/interop has the long run.
# shellcheck source=../plugin/differential.sh
source "$(dirname "$0")/../plugin/differential.sh"

compare_with_stock minhop 200 tree 1 partitions
compare_with_stock lash+qos 200 ring 0 partitions,policy,port-rules 'routing_engine lash' \
    'qos TRUE' "$DROPS_SL_3" 'allow_both_pkeys TRUE'
