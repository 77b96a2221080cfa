#!/usr/bin/env bash
# RMPP: the engine against a plain loop and against itself at other scales, the agent against the
# kernel's RMPP in QEMU, and the commands. PARTS picks some of these.
# shellcheck source=lib.sh
source "$(dirname "$0")/lib.sh"
# shellcheck source=../interop/guest/boot.sh
source "$SOURCE_DIR/tests/interop/guest/boot.sh"
# shellcheck source=../interop/guest/rmpp.sh
source "$SOURCE_DIR/tests/interop/guest/rmpp.sh"
PAIRS=${PAIRS:-5}

pump() {
    "$BUILD_DIR/tests/programs/rmpp_pump" "$@" 5000000 | cut -d ' ' -f 1
}
engine() { pump engine "$@"; }
loop() { pump loop "$@"; }
one_open() { pump engine "$1" "$2" 1; }
one_gigabyte() { pump engine "$1" 1000000000 1; }

bench_engine() {
    compare "whole messages of 10 KB" ns/seg lower engine "plain loop" loop whole 10000 1
    compare "whole messages of 1 MB" ns/seg lower engine "plain loop" loop whole 1000000 1
    compare "whole messages of 100 MB" ns/seg lower engine "plain loop" loop whole 100000000 1
    compare "a stream of 1 GB" ns/seg lower engine "plain loop" loop stream 1000000000 1
    compare "streams of 10 KB" ns/seg lower engine "one of 1 GB" one_gigabyte stream 10000 1
    compare "streams of 100 KB" ns/seg lower engine "one of 1 GB" one_gigabyte stream 100000 1
    compare "100 open, of 1 MB each" ns/seg lower engine "1 open" one_open pieces 1000000 100
    compare "10,000 open, of 1 MB each" ns/seg lower engine "1 open" one_open pieces 1000000 10000
    read -r _ allocations kilobytes < <("$BUILD_DIR/tests/programs/rmpp_pump" engine stream 1000000000 1 1)
    echo "a stream of 1 GB: $allocations allocations, $kilobytes KB at the peak, both ends together"
}

# milliseconds COMMAND...
milliseconds() {
    local start=$EPOCHREALTIME
    "$@" >/dev/null 2>&1
    jq -n "($EPOCHREALTIME - $start) * 1000"
}

send_file() {
    on s1h3 madrmpp rmpp recv --linger 0 --out /dev/null &
    sleep 0.1
    milliseconds on s1h2 madrmpp rmpp send --to s1h3 "$1"
    wait $!
}

decode() { milliseconds madrmpp decode wire.pcap; }
wireshark() { milliseconds tshark -r wire.pcap; }

bench_commands() {
    fat_tree 3 1 1
    head -c 16000000 /dev/urandom >file
    printf 'madrmpp rmpp send, 16 MB on the software fabric: %.0f ms\n' \
        "$(median "$(send_file file)" "$(send_file file)" "$(send_file file)")"
    madfabric capture wire.pcap
    send_file file >/dev/null
    madfabric capture --stop
    PAIRS=3 compare "madrmpp decode of that" ms lower decode tshark wireshark
}

# Both ends use the same implementation, and each has a class to itself.
ours() { client ours 0x30 "$@"; }
kernel() { client kernel 0x31 "$@"; }

start_guests() {
    [[ -z ${server_job:-} ]] || return 0
    boot_guests 2
    start_server ours 0x30
    start_server kernel 0x31
}

bench_kernel() {
    start_guests
    compare "a response of 1 KB, in QEMU" us lower ours Linux kernel plain:1000:300
    compare "a response of 1 MB, in QEMU" us lower ours Linux kernel plain:1000000:2
}

# Linux gives a transfer 40 s, which is too little for 1 MB at this loss.
bench_loss() {
    start_guests
    lose_packets 1 1
    PAIRS=3 compare "100 KB with 1% of segments lost, in QEMU" us lower ours Linux kernel plain:100000
}

for part in ${PARTS:-engine commands kernel loss}; do
    "bench_$part"
done
