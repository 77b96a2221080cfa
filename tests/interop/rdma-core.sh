#!/usr/bin/env bash
# The programs and libraries of conda-forge's rdma-core 65, in place of the distribution's.
# RDMA_CORE_PREFIX names an installation to use; without it, micromamba makes one.
# shellcheck source=../stock.sh
source "$(dirname "$0")/../stock.sh"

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
