#!/busybox/sh
# shellcheck shell=dash
# A guest's first process. Mounts the host's directories, brings up Soft-RoCE, then runs each job
# whose directory is named on the second serial port.
set -eu
export PATH=/busybox
/busybox/busybox --install -s /busybox

mkdir -p /proc /sys /dev /tmp /run
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
ln -s /proc/self/fd /dev/fd
for directory in bin sbin lib lib64; do
    ln -s "usr/$directory" "/$directory"
done
for module in /modules/*; do
    insmod "$module"
done

kernel=$(sed -n 1p /shares)
scratch=$(sed -n 2p /shares)
home=$scratch/guests/$GUEST
# A directory is mounted before those inside it.
awk '{ print NR - 1, $0 }' /shares | sort -k 2 -u | while read -r index directory; do
    [ "$directory" = "$scratch" ] && caching=none || caching=loose
    mkdir -p "$directory"
    mount -t 9p -o "trans=virtio,msize=512000,cache=$caching" "share$index" "$directory"
done

# The kernel asks for some modules by itself, and tests may ask for more.
mkdir /overrides
printf '#!/busybox/sh\nexec /sbin/modprobe -d "%s" "$@"\n' "$kernel" >/overrides/modprobe
chmod +x /overrides/modprobe
echo /overrides/modprobe >/proc/sys/kernel/modprobe
/overrides/modprobe -a virtio_net crc32_generic rdma_rxe ib_umad rdma_ucm

echo 0 >/proc/sys/net/ipv6/conf/eth0/accept_dad
ip link set lo up
ip link set eth0 up
ip address add "192.0.2.$GUEST/24" dev eth0
ip address add "2001:db8::$GUEST/64" dev eth0
# RoCE gives neighbour discovery one second, which a busy host can miss.
other=$((3 - GUEST))
for address in "192.0.2.$other" "2001:db8::$other"; do
    /usr/bin/ip neighbour add "$address" lladdr "52:54:00:00:00:0$other" dev eth0
done
/usr/bin/rdma link add rxe0 type rxe netdev eth0

gid_index() {
    local file
    until file=$(grep -l "^$1\$" /sys/class/infiniband/rxe0/ports/1/gids/?); do
        sleep 0.1
    done
    basename "$file"
}
gid_index ".*:ffff:c000:020$GUEST" >"$home/gid4"
gid_index "2001:0db8:.*:000$GUEST" >"$home/gid6"

job_path=/overrides:$(cat /path)
cd "$scratch"
exec </dev/ttyS1
stty -echo
: >"$home/ready"
while read -r job; do
    {
        status=0
        PATH=$job_path /bin/bash "$job/command" </dev/null >"$job/stdout" 2>"$job/stderr" ||
            status=$?
        echo $status >"$job/status"
        : >"$job/done"
    } &
done
