#!/usr/bin/env bash
# The tarball builds out of tree and installs; the result works with the source gone.
# shellcheck source=../lib.sh
source "$(dirname "$0")/../lib.sh"

unset MAKEFLAGS MFLAGS MAKELEVEL
make -s -C "$BUILD_DIR" distdir distdir="$SCRATCH/source" top_distdir="$SCRATCH/source" >/dev/null
expect_equal "objects in the tarball" "$(find source -name "*.o")" ""
mkdir build
(cd build && ../source/configure --quiet --prefix="$SCRATCH/prefix" CFLAGS=-O0 &&
    make -s -j2 install) >install.log 2>&1 || fail "$(cat install.log)"
cp -r prefix kept
make -s -C build uninstall >/dev/null
expect_equal "files after uninstall" "$(find prefix ! -type d)" ""
rm -rf prefix source build
mv kept prefix

PATH=$SCRATCH/prefix/bin:/usr/bin:/bin bash "$SOURCE_DIR/docs/examples/demo.sh"
test -s prefix/share/man/man1/madrmpp.1 -a -s prefix/share/man/man1/madfabric.1

export PKG_CONFIG_PATH=$SCRATCH/prefix/lib/pkgconfig
read -ra flags <<<"$(pkg-config --cflags --libs libmadrmpp)"
for header in prefix/include/madrmpp/*.h; do
    echo "#include <madrmpp/${header##*/}>"
done >user.c
cat >>user.c <<'EOF'
#include <stdio.h>

int main(void)
{
    return puts(madrmpp_strerror(MADRMPP_ERR_PORT_DOWN)) < 0;
}
EOF
for compiler in "cc -std=c11" "c++ -x c++"; do
    $compiler -Wall -Werror user.c -o user "${flags[@]}"
    expect_equal "a program built by $compiler" "$(./user)" "the port is down"
done

exported=$(nm -D --defined-only prefix/lib/libmadrmpp.so | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }' | sort)
declared=$(cc -E -P "${flags[@]}" user.c | grep -v '^typedef' |
    grep -o '\bmadrmpp_[a-z0-9_]*(' | tr -d '(' | sort -u)
expect_equal "exports that differ from the headers" "$(comm -3 <(echo "$exported") <(echo "$declared"))" ""
