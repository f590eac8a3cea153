#!/bin/bash
# The first process of the emulated machine that cross.sh boots. It has no network but its own loopback.
set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir -p /dev/pts /dev/shm /usr/local/bin
mount -t devpts pts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs tmp /tmp
mount -t cgroup2 cgroup /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
ln -s /proc/self/fd /dev/fd
busybox ip link set lo up

ln -s / /sysroot
# CTest starts each test through the build's emulator. A busy host can be late to wake this machine, which is a pause.
ln -s /stackprinter/build/bin/referee /usr/local/bin/qemu-aarch64
for compiler in cc c++ gcc g++ clang clang++; do
    ln -s /stackprinter/scripts/platforms/remote_compiler.sh "/usr/local/bin/$compiler"
done

cd /stackprinter
mapfile -t options < <(grep . build/ctest_options)
status=passed
build/bin/stackprinter selftest || status=failed
ctest --test-dir build --output-on-failure --no-tests=error "${options[@]}" 2>&1 | cat
((PIPESTATUS[0] == 0)) || status=failed
echo "$status" | tee /dev/vport*p2
busybox poweroff -f
