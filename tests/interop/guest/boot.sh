# shellcheck shell=bash
# Sourced after tests/lib.sh, to have Linux as a peer. Boots Debian's kernel in QEMU, with Soft-RoCE
# (rxe0) on eth0. Needs neither root nor KVM. Guests see the host's /usr, /etc, source and build
# trees, and share its scratch directory. Their only network is the cable between them.

KERNEL_DIR=${KERNEL_DIR:-$BUILD_DIR/guest-kernel}
GUEST_LIFETIME=${GUEST_LIFETIME:-900}
GUEST_CPU=max
GUEST_DIR=$SCRATCH/guests

fetch_kernel() {
    local package work=$KERNEL_DIR.$$
    [[ -d $KERNEL_DIR ]] && return
    package=$(apt-cache depends linux-image-amd64 2>/dev/null | grep -om1 'linux-image-[0-9].*') || {
        echo "SKIP: apt knows no linux-image-amd64 to boot"
        exit 77
    }
    echo "Unpacking $package into $KERNEL_DIR"
    (cd "$GUEST_DIR" && apt-get download -qq "$package" 2>fetch.log) ||
        fail "cannot download $package: $(cat "$GUEST_DIR/fetch.log")"
    dpkg -x "$GUEST_DIR/$package"_*.deb "$work"
    rm "$GUEST_DIR/$package"_*.deb
    depmod -b "$work" "${package#linux-image-}"
    mv -T "$work" "$KERNEL_DIR" || rm -rf "$work"
}

# The initramfs holds what it takes to mount the host's directories; all else comes from them.
make_initramfs() {
    local root=$GUEST_DIR/root module count=10
    mkdir -p "$root"/{modules,busybox}
    cp "$(command -v busybox)" "$root/busybox/"
    ln -s busybox "$root/busybox/sh"
    install -m 755 "$SOURCE_DIR/tests/interop/guest/init.sh" "$root/init"
    printf '%s\n' "${GUEST_SHARES[@]}" >"$root/shares"
    echo "$PATH" >"$root/path"
    for module in $(modprobe -d "$KERNEL_DIR" -S "$(ls "$KERNEL_DIR/lib/modules")" --show-depends \
        -a virtio_pci 9pnet_virtio 9p | awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
        cp "$module" "$root/modules/$((count++)).ko"
    done
    (cd "$root" && find . | cpio -o -H newc --quiet) >"$GUEST_DIR/initramfs"
}

# start_guest NUMBER [QEMU ARGUMENT]...
start_guest() {
    local home=$GUEST_DIR/$1 index access arguments=()
    mkdir "$home"
    mkfifo "$home"/control.{in,out}
    for index in "${!GUEST_SHARES[@]}"; do
        [[ ${GUEST_SHARES[index]} == "$SCRATCH" ]] && access=off || access=on
        arguments+=(-virtfs "local,path=${GUEST_SHARES[index]},mount_tag=share$index,readonly=$access,security_model=none,multidevs=remap")
    done
    timeout "$GUEST_LIFETIME" qemu-system-x86_64 -accel tcg -cpu "$GUEST_CPU" -m 768 -nodefaults \
        -display none -no-reboot -serial "file:$home/console" -serial "pipe:$home/control" \
        -kernel "$KERNEL_DIR"/boot/vmlinuz-* -initrd "$GUEST_DIR/initramfs" \
        -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests GUEST=$1" \
        -netdev "dgram,id=cable,local.type=unix,local.path=$home/cable,remote.type=unix,remote.path=$GUEST_DIR/$((3 - $1))/cable" \
        -device "virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:0$1" \
        "${arguments[@]}" "${@:2}" </dev/null >"$home/log" 2>&1 &
    echo $! >"$home/pid"
}

# await_guest NUMBER FILE
await_guest() {
    local home=$GUEST_DIR/$1
    until [[ -e $2 ]]; do
        kill -0 "$(<"$home/pid")" 2>/dev/null ||
            fail "guest $1 has stopped: $(head -n 20 "$home/log" "$home/console")"
        sleep 0.05
    done
}

# boot_guests 1|2: guest N has the addresses 192.0.2.N and 2001:db8::N. With GUEST_CAPTURE set to a
# file name, all of guest 1's traffic goes there as pcap.
boot_guests() {
    local number
    mkdir "$GUEST_DIR"
    fetch_kernel
    GUEST_SHARES=("$KERNEL_DIR" "$SCRATCH" /usr /etc "$SOURCE_DIR" "$BUILD_DIR")
    [[ -d $SHARED_DIR ]] && GUEST_SHARES+=("$(realpath -s "$SHARED_DIR")")
    make_initramfs
    start_guest 1 ${GUEST_CAPTURE:+-object "filter-dump,id=tap,netdev=cable,file=$GUEST_CAPTURE"}
    (($1 == 1)) || start_guest 2
    for ((number = 1; number <= $1; number++)); do
        await_guest $number "$GUEST_DIR/$number/ready"
    done
}

# guest NUMBER COMMAND...: runs it there as root, in the scratch directory. Its output appears when
# it ends; send it to a file to watch it sooner. Several can run at once.
guest() {
    local job
    job=$(mktemp -d "$GUEST_DIR/job.XXXXXX")
    printf '%q ' "${@:2}" >"$job/command"
    echo "$job" 1<>"$GUEST_DIR/$1/control.in"
    await_guest "$1" "$job/done"
    cat "$job/stdout"
    cat "$job/stderr" >&2
    return "$(<"$job/status")"
}

# guest_gid_index NUMBER 4|6: the index on rxe0 of the GID for that guest's IPv4 or IPv6 address.
guest_gid_index() {
    cat "$GUEST_DIR/$1/gid$2"
}
