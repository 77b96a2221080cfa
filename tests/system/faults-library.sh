#!/usr/bin/env bash
# The library's handles, short of memory or descriptors, on both of the CM's routes.
# shellcheck source=../cm/lib.sh
source "$(dirname "$0")/../cm/lib.sh"

for route in --no-kernel-cm ''; do
    fat_tree 2 2 1 --lmc 1 ${route:+"$route"}
    start s2h2 madrmpp cm listen --service 7 --count 1000 --out /dev/null
    LISTENER=$(host_field s2h2 gid) on s1h2 "$BUILD_DIR/tests/faults/library" </dev/null
    kill "$server"
    madfabric down
done
