# shellcheck shell=bash
# Installing under a home of the test's own, and checks of the result. Source it after
# tests/manual/lib.sh.
unset MAKEFLAGS MFLAGS MAKELEVEL
export HOME=$SCRATCH/home
prefix=$HOME/.local

unpack_tarball() {
    make -s -C "$BUILD_DIR" distdir distdir="$SCRATCH/source" top_distdir="$SCRATCH/source" >/dev/null
}

# in_source FOLDER [VARIABLE=VALUE]... HEADING: runs that section of docs/install.md.
in_source() (
    cd "$1" || exit
    (($# == 2)) || export "${@:2:$#-2}"
    trap '(($? == 0)) || tail -n 30 "$SCRATCH/install.log" >&3' EXIT
    exec 3>&2 &>"$SCRATCH/install.log"
    run_examples docs/install.md "${@: -1}"
)

# uninstall_but_keep FOLDER: afterwards the source is gone, and only the installed programs are found.
uninstall_but_keep() {
    cp -a "$prefix" kept
    in_source "$1" "Removing it"
    expect_equal "files after uninstall" "$(find "$prefix" ! -type d)" ""
    rm -rf "$prefix" "$1"
    mv kept "$prefix"
    use_installed
}

use_installed() {
    PATH=${PATH#"$BUILD_DIR/bin:"}
    eval "$(examples_in "$prefix/share/doc/madrmpp/install.md" "Using it")"
}

symbols() {
    nm -D "$1" "$prefix/lib/libmadrmpp.so" | awk '$2 != "A" { sub(/@.*/, "", $NF); print $NF }' | sort
}

check_library() {
    local flags header compiler
    read -ra flags <<<"$(pkg-config --cflags --libs libmadrmpp)"
    for header in "$prefix"/include/madrmpp/*.h; do
        echo "#include <madrmpp/${header##*/}>"
    done >user.c
    cat >>user.c <<'EOF'
#include <stdio.h>

int main(void)
{
    static struct madrmpp_sa_query query;

    MADRMPP_SA_MATCH(&query, node.lid, 1);
    return puts(madrmpp_strerror(MADRMPP_ERR_PORT_DOWN)) < 0;
}
EOF
    for compiler in "cc -std=c11" "c++ -std=c++11 -x c++"; do
        $compiler -Wall -Wextra -Werror user.c -o user "${flags[@]}"
        expect_equal "a program built by $compiler" "$(./user)" "the port is down"
    done

    cc -E -P "${flags[@]}" user.c | grep -v '^typedef' | grep -o '\bmadrmpp_[a-z0-9_]*(' |
        tr -d '(' | sort -u >declared
    expect_equal "exports that differ from the headers" "$(symbols --defined-only | comm -3 - declared)" ""

    local prints='std(out|err)|(__)?v?(printf|dprintf|syslog)(_chk)?|puts|putchar|perror|psignal'
    prints+='|v?(warn|err)x?|error(_at_line)?|umad_(addr_)?dump'
    local exits='_?_?exit|_Exit|quick_exit|abort|__assert.*|raise|kill|pthread_(exit|kill)'
    local signals='(bsd_|sysv_|__sysv_)?signal|sigaction|sigset|sigignore|alarm|setitimer|timer_create'
    expect_equal "calls that print, exit or take a signal" \
        "$(symbols --undefined-only | grep -xE "$prints|$exits|$signals" || true)" ""
    # libibmad warns on stderr, and exits, on its own.
    expect_equal "the libraries that it needs" \
        "$(readelf -d "$prefix/lib/libmadrmpp.so" | sed -n 's/.*NEEDED.*\[lib\(.*\)\.so.*/\1/p' |
            grep -vxE 'c|pthread|rdmacm|ibverbs|ibumad' || true)" ""
}

check_manual() {
    local name pages=$prefix/share/man
    for name in $(symbols --defined-only); do
        grep -q "^\.Nm $name\b" "$pages/man3/$name.3" || fail "man $name finds no page"
    done
    for name in "$prefix"/bin/*; do
        [[ -f $pages/man1/${name##*/}.1 ]] || fail "man ${name##*/} finds no page"
    done
    find "$pages" -type f -exec mandoc -T lint -W warning {} +
    expect_equal "the types in the pages" "$(cat "$pages"/man3/*.3 | grep -E '^(struct|union|enum) .*\{$' | sort -u)" \
        "$(cat "$prefix"/include/*/*.h | grep -E '^(struct|union|enum) .*\{$' | sort -u)"
}

check_main_job() {
    expect_equal "the madfabric in use" "$(command -v madfabric)" "$prefix/bin/madfabric"
    bash "$prefix/share/doc/madrmpp/examples/demo.sh"
}
