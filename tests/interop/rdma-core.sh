#!/usr/bin/env bash
# The programs and libraries of conda-forge's rdma-core 65, in place of the distribution's.
# RDMA_CORE_PREFIX names an installation to use; without it, micromamba makes one.
# shellcheck source=../stock.sh
source "$(dirname "$0")/../stock.sh"
# shellcheck source=../verbs.sh
source "$SOURCE_DIR/tests/verbs.sh"

prefix=${RDMA_CORE_PREFIX:-$BUILD_DIR/rdma-core-65}
if [[ ! -x $prefix/sbin/ibnetdiscover ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "SKIP: micromamba, which installs rdma-core 65 from conda-forge, is absent"
        exit 77
    fi
    micromamba create -qy -p "$prefix" --override-channels -c conda-forge rdma-core=65
fi
export PATH=$prefix/sbin:$prefix/bin:$PATH
expect_match "the version" "$(ibnetdiscover --version 2>&1)" ' 65\.'
expect_match "the library" "$(ldd "$prefix/sbin/ibstat")" "$prefix/.*libibumad"

FASTEST_KNOWN_SPEED=XDR bash "$SOURCE_DIR/tests/system/stock-diags.sh"
echo "The diagnostics pass."
bash "$SOURCE_DIR/tests/system/stock-topologies.sh" || (($? == 77))

fat_tree 4 1 1 >/dev/null
expect_match ibstat "$(on s1h2 ibstat)" 'Effective speed: 100$'
expect_match ibv_devices "$(on s1h2 ibv_devices)" 'madfab0\s+0200010100000200'
expect_match ibv_devinfo "$(on s1h2 ibv_devinfo -v)" 'active_speed:\s+25.0 Gbps'
for program in ibv_{rc,uc,ud,srq}_pingpong; do
    expect_match "$program" "$(both "$program" -n 100 -c)" '100 iters in'
done
address=$(host_field "$SERVER" ip)
start_server rping -s -a "$address" -C 3
eventually prints 'ping data: rdma-ping-2' on "$CLIENT" rping -c -a "$address" -C 3 -V -v
wait "$SERVER_PID" || fail "rping's server: $(<server.out)"
echo "The verbs and rdma_cm programs pass."
