#!/usr/bin/env bash
# Runs in the root that aarch64.sh made: cross-builds, then boots each kernel under qemu-system with guest.sh
# as its first process. /sysroot is the guest's root.
# usage: cross.sh [CTEST_OPTION...]
set -euo pipefail
images=/sysroot/images # They go when that root is made anew.

build() {
    # qemu-user only lists each program's test cases.
    export QEMU_LD_PREFIX=/sysroot
    cmake -S . -B build -G Ninja --no-warn-unused-cli \
        --toolchain cmake/aarch64-linux-gnu.cmake -DCMAKE_SYSROOT=/sysroot \
        -DCMAKE_CROSSCOMPILING_EMULATOR=qemu-aarch64 -DSTACKPRINTER_WERROR=ON -DSTACKPRINTER_BUILD_SAMPLES=OFF \
        -DCMAKE_CXX_FLAGS_RELWITHDEBINFO="-O2 -g1" >/dev/null
    cmake --build build --parallel "$(nproc)" -- --quiet -k 0
}

# make_disk FOLDER FILE
make_disk() {
    rm -f "$2"
    mke2fs -q -t ext4 -O ^has_journal -d "$1" "$2" 8G >/dev/null
}

# Does the little that the packages' own scripts would have, had they run.
make_root_disk() {
    printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/:/bin/false >/sysroot/etc/passwd
    printf '%s\n' root:x:0: nogroup:x:65534: >/sysroot/etc/group
    echo 127.0.0.1 localhost >/sysroot/etc/hosts
    python3 -m compileall -qq -s /sysroot -p / /sysroot/usr/lib/python3.* || true # A few files are not meant to.
    mkdir -p /sysroot/stackprinter
    make_disk /sysroot /var/tmp/root.img
    mkdir -p "$images"
    mv /var/tmp/root.img "$images"
}

# make_initrd KERNEL_VERSION: it loads the drivers, and mounts the two disks.
make_initrd() {
    local tree count=10
    tree=$(mktemp -d)
    depmod --basedir /sysroot "$1"
    modprobe --dirname /sysroot --set-version "$1" --show-depends --all virtio_pci virtio_blk virtio_console \
        crc32c_generic ext4 unix_diag | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
        count=$((count + 1))
        xzcat "$module" >"$tree/$count.ko"
    done
    cp /sysroot/usr/bin/busybox "$tree"
    install /dev/stdin "$tree/init" <<'END'
#!/busybox sh
for module in /*.ko; do /busybox insmod "$module"; done
/busybox mkdir -p /dev /root
/busybox mount -t devtmpfs dev /dev
/busybox mount -t ext4 /dev/vda /root
/busybox mount -t ext4 /dev/vdb /root/stackprinter
exec /busybox switch_root /root /stackprinter/scripts/platforms/guest.sh
END
    (cd "$tree" && find . | cpio --quiet --create --format=newc) >"$run/initrd"
    rm -r "$tree"
}

# boot KERNEL_FILE CTEST_OPTION...
#
# With -icount the guest's clock follows the instructions that it runs. So it is a slow but steady machine
# however busy this one is, and the tests keep their waits and margins.
boot() {
    make_initrd "${1##*/vmlinuz-}"
    printf '%s\n' "${@:2}" >build/ctest_options
    make_disk . "$run/tree.img"
    rm -f "$run"/compiler.* "$run/status"
    mkfifo "$run"/compiler.{in,out}
    scripts/platforms/remote_compiler.sh --serve "$run/compiler" &
    local server=$!
    # Of the ciphers for signing addresses, QEMU's own is many times quicker to emulate than the architected one.
    timeout --foreground 1h qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,lpa2=off -smp 2 -m 2G -icount shift=1 \
        -nodefaults -nic none -display none -serial stdio -no-reboot \
        -kernel "$1" -initrd "$run/initrd" -append "quiet loglevel=3 panic=-1" \
        -drive "file=$images/root.img,format=raw,if=virtio,snapshot=on" \
        -drive "file=$run/tree.img,format=raw,if=virtio,cache=unsafe" -device virtio-serial \
        -chardev "pipe,id=compiler,path=$run/compiler" -device virtserialport,chardev=compiler,nr=1 \
        -chardev "file,id=status,path=$run/status" -device virtserialport,chardev=status,nr=2 </dev/null || true
    kill "$server"
    grep -qx passed "$run/status" || failed+=("${1##*/}")
}

build
echo "Built for aarch64, at $SECONDS s"
[[ -e $images/root.img ]] || make_root_disk
run=$(mktemp -d)
trap 'rm -r "$run"' EXIT

failed=()
boot /sysroot/boot/vmlinuz-*-cloud-arm64 "$@"
# This kernel has 16 KiB pages and 47-bit addresses, so a signature takes other bits. Only unwinding can tell.
(($# > 0)) || boot /sysroot/boot/vmlinuz-*-16k -L '^aarch64$'
if ((${#failed[@]} > 0)); then
    echo "Failed on ${failed[*]}" >&2
    exit 1
fi
