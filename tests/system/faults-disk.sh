#!/usr/bin/env bash
# A disk that is really full: a small tmpfs, in a mount namespace of the test's own.
# shellcheck source=../faults/lib.sh
source "$(dirname "$0")/../faults/lib.sh"

mkdir disk
if [[ ${1:-} != inside ]]; then
    if ! unshare -rm mount -t tmpfs none disk 2>/dev/null; then
        echo "SKIP: this machine allows no mount namespace"
        exit 77
    fi
    unshare -rm bash "$SOURCE_DIR/tests/system/faults-disk.sh" inside
    exit
fi
mount -t tmpfs -o size=4m none disk
trap 'madfabric down 2>/dev/null || true; umount -l disk; clean_up' EXIT
MADFABRIC_DIR=$SCRATCH/disk/fabric
NO_SPACE='No space left on device'

# leave PAGES: fills the disk but for so many pages of 4 KiB.
leave() {
    head -c 8M /dev/zero >disk/filler 2>/dev/null && fail "the disk has no end"
    truncate -s -$(($1 * 4096)) disk/filler
}

madfabric generate fat-tree --hosts 2 >fabric.topo
job=up
for ((pages = 0; ; pages++)); do
    leave $pages
    fault=(pages "$pages")
    try madfabric up fabric.topo
    ((status)) || break
    judge "$NO_SPACE"
    expect_equal "what a failed start leaves" "$(ls disk)" filler
done
((pages > 3)) || fail "a fabric came up in $pages pages"
rm disk/filler

# The plugin keeps its old metrics, and catches up when there is room.
metrics=$MADFABRIC_DIR/subnet1/metrics.prom
answers() {
    madfabric status --format json | jq '.subnets[0].plugin_answers'
}
has_answered_over() {
    (($(answers) > $1))
}
is_the_only_file() {
    [[ $(find "$MADFABRIC_DIR" -name 'metrics*') == "$metrics" ]]
}
on s1h2 madrmpp path s1h1 >/dev/null
eventually has_answered_over 0
before=$(answers)
leave 0
on s1h2 madrmpp path s1h1 >/dev/null
sleep 0.3 # Time to do harm in.
grep -q client_queries_total "$metrics" || fail "half of the metrics"
rm disk/filler
eventually has_answered_over "$before"
eventually is_the_only_file

# A capture that the disk cuts short says so.
madfabric capture disk/wire.pcap
leave 0
for _ in {1..20}; do on s1h2 madrmpp sa --format json PIR >/dev/null; done
expect_error "cut short: $NO_SPACE" madfabric capture --stop
rm disk/wire.pcap

# A file that cannot be received whole leaves the old one.
seq 100000 >in
echo old >disk/file
leave 8
on s1h1 madrmpp rmpp recv --out disk/file 2>recv.log &
expect_error 'RMPP STOP' on s1h2 madrmpp rmpp send --to s1h1 in
wait $! && fail "rmpp recv succeeded"
expect_match "rmpp recv" "$(<recv.log)" "$NO_SPACE"
on s1h1 madrmpp cm listen --service 7 --out disk/file 2>listen.log &
madfabric wait --host s1h1
expect_error "$NO_SPACE" on s1h2 madrmpp cm connect --service 7 s1h1 in
wait $! && fail "cm listen succeeded"
expect_match "cm listen" "$(<listen.log)" "$NO_SPACE"
expect_equal "the old file" "$(<disk/file)" old
expect_equal "files left" "$(ls -A disk)" $'fabric\nfile\nfiller'

madfabric generate fat-tree --hosts 600 >disk/big.topo 2>generate.log && fail "generate succeeded"
expect_match "generate" "$(<generate.log)" "$NO_SPACE"
[[ ! -s disk/big.topo ]] || fail "half of a topology is left"

madfabric down
expect_equal "what down leaves" "$(ls disk)" $'big.topo\nfile\nfiller'
conclude
