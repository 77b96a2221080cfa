#!/usr/bin/env bash
# Stated limits: just past each comes one line that names it, and just within it the job is done.
# Those that take long to reach are in tests/interop/limits.sh.
# shellcheck source=../faults/limits.sh
source "$(dirname "$0")/../faults/limits.sh"

# Topologies
inspect 100 'lone Switch 254 1' >/dev/null
expect_error 254 inspect 100 'lone Switch 255 1'
inspect 100 'lone Ca 1 1; repeat 65535 "#"; echo' >/dev/null
expect_error 'over 65536 bytes' inspect 100 'lone Ca 1 1; repeat 65537 "#"; echo'
expect_error 'over 65536 bytes' inspect 100 'yes | tr -d "\n"'
expect_equal "a subnet's switches" "$(inspect 200 'chain 49151' | jq .switches)" 49151
expect_error 49151 inspect 200 'chain 49152'

: >empty
inspect 100 'lone Ca 1 1; yes "include \"empty\"" | head -n 4096' >/dev/null
expect_error 'over 4096' inspect 100 'lone Ca 1 1; yes "include \"empty\""'
lone Ca 1 1 >level1
for level in 2 3 4 5 6 7 8 9 10; do echo "include \"level$((level - 1))\"" >level$level; done
madfabric inspect level9 >/dev/null
expect_error 'over 8 deep' madfabric inspect level10

# A small file that unpacks to 1 MiB, included again and again.
fed "yes \"\$(repeat 16383 '#')\"" head -n 64 | gzip >comments.gz
expect_error 'over 1024 MiB' inspect 100 'yes "include \"comments.gz\""'

generate() {
    capped 200 madfabric generate fat-tree "$@"
}
generate --hosts 45178 >/dev/null
expect_error 49151 generate --hosts 45179
generate --hosts 1 --subnets 2 --routers 255 >/dev/null
expect_error 255 generate --hosts 1 --subnets 2 --routers 256
generate --hosts 1 --subnets 250 >250.topo
expect_error 250 generate --hosts 1 --subnets 251

# Fabrics
madfabric with --no-sm 250.topo -- true
expect_error 'limit is 250' fed 'lone Switch 1 251' madfabric up -
generate --hosts 2 >fabric.topo
expect_error 'over 1 MiB' madfabric up --opensm-conf /dev/zero fabric.topo
expect_error "fabric's memory: Cannot allocate" capped 100 madfabric up fabric.topo

long=$SCRATCH
while ((${#long} < 700)); do long+=/$(repeat 100 d); done
mkdir -p "$long"
long+=/$(repeat $((899 - ${#long})) f)
MADFABRIC_DIR=$long madfabric with fabric.topo -- madfabric run --host s1h2 -- madrmpp path s1h1 >/dev/null
MADFABRIC_DIR=${long}f expect_error 'over 900 bytes' madfabric up fabric.topo

(ulimit -n 64 && capped 2048 madfabric up fabric.topo)
mkfifo attached never
exec 3<>attached 4<>never
for ((processes = 0; processes < 64; processes++)); do
    madfabric hosts >/dev/null 2>&1 || break
    madfabric run --host s1h2 -- bash -c 'test -d /sys/class/infiniband; echo >&3; read -u 4' &
    read -ru 3
done
expect_error "as many processes as 'ulimit -Hn'" madfabric hosts
jobs -p | xargs kill
wait
madfabric down

# Numbers in options, and the small files of madrmpp sa
madfabric up fabric.topo
madrmpp() {
    on s1h2 bash -c 'ulimit -v 2097152 -t 60 && exec madrmpp "$@"' - "$@"
}
for past in 'rmpp recv --window 4097:4096' 'rmpp recv --linger 15001:15000' \
    'rmpp recv --max-bytes 18446744073709551616:18446744073709551615' \
    'cm listen --service 7 --count 4294967296:4294967295' \
    'cm connect --service 7 s1h1 --connections 129:128' 'path s1h1 -t 2147483648:2147483647'; do
    read -ra words <<<"${past%:*}"
    expect_error "to ${past#*:}, not" madrmpp "${words[@]}"
done
madfabric run --host s1h1 -- madrmpp cm listen --service 7 --count 4294967295 >got 2>listen.log &
madfabric wait --host s1h1
echo x | madrmpp cm connect --service 7 --connections 128 s1h1
expect_equal "connections" "$(wc -l <got)" 128
kill $!

fed 'repeat 4096 "#"; echo' madrmpp sa -z /dev/stdin >/dev/null
expect_error 'over 4096 bytes' fed 'repeat 4097 "#"; echo' madrmpp sa -z /dev/stdin
expect_error 'NUL byte' madrmpp sa -z /dev/zero
expect_error 'over 64 MiB' fed "yes \"\$(repeat 999 '#')\"" madrmpp sa -z /dev/stdin
