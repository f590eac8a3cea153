#!/usr/bin/env bash
# Consumes the project in each way that users do, from outside the checkout, and runs the main job.
# usage: scripts/test_packaging.sh BUILD_DIR    (built with the tool, and with no sanitizer)
# It changes nothing outside a temporary folder: dpkg installs the .deb under a root of its own.
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/.." && pwd)
build_dir=$(cd "${1:?usage: $0 BUILD_DIR}" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source_dir/tests/packaging/consumer" .

step() { echo "packaging: $* (${SECONDS}s)"; }
fail() { echo "packaging: FAILED: $*" >&2 && exit 1; }
quietly() { "$@" >log 2>&1 || { cat log >&2 && fail "$*"; }; }

# main_job TOOL COMMAND...: the command leaves a report in the folder added to it; the tool reads that.
main_job() {
    rm -rf reports
    quietly "${@:2}" reports
    quietly "$1" print reports
    grep -q StallInConsumer log || { cat log >&2 && fail "the report of $2 lacks its stall"; }
}

# run_job TOOL: the tool finds its preloaded library, and that finds the real one.
run_job() {
    quietly "$1" run -- python3 -c '
import asyncio, time
async def main(): time.sleep(0.3)
asyncio.run(main())'
    grep -q "epoll loop" log || { cat log >&2 && fail "$1 run gave no report"; }
}

# cmake_consumer WAY BUILD_DIR CMAKE_OPTION...
cmake_consumer() {
    step "$1"
    quietly cmake -S consumer -B "$2" -G Ninja -DWAY="$1" -DCMAKE_CXX_FLAGS=-O0 "${@:3}"
    quietly cmake --build "$2" --target main_job
    main_job "$tool" "$2/main_job"
}

step "install, and move the prefix"
quietly cmake --install "$build_dir" --prefix "$work/first"
prefix="$work/moved prefix"
mv first "$prefix"
tool=$prefix/bin/stackprinter
library=$(find "$prefix" -name libstackprinter.so)
libdir=$(dirname "$library")
run_job "$tool"

step "SONAME, exports and dependencies"
readelf -d "$library" >dynamic
grep -q 'SONAME.*\[libstackprinter\.so\.1\]' dynamic || fail "the SONAME is wrong"
if grep 'NEEDED.*libunwind\.so' dynamic; then
    fail "libunwind would replace libgcc's unwinder"
fi
# Only names are looked at: a private constructor's parameters may be internal types.
nm -DC --defined-only --format=just-symbols "$library" | sed -E 's/[([].*//; s/^(typeinfo|typeinfo name|vtable) for //' >exports
if grep -vE '^stackprinter(::|_)' exports || grep -F 'detail::' exports; then
    fail "the symbols above are exported"
fi
readelf -d "$libdir/stackprinter/libstackprinter-preload.so" >dynamic
if grep NEEDED dynamic | grep -vE 'libc\.so|ld-linux'; then
    fail "the preloaded library needs more than libc"
fi

step "each public header by itself, as C++17; the samples cover the adapters"
for header in "$prefix"/include/stackprinter/*.h; do
    case $header in
        */glib.h | */qt.h | */libuv.h | */asio.h) ;;
        *) printf '%s\0' "$header" ;;
    esac
done | quietly xargs -0 -n 1 -P "$(nproc)" sh -c "echo \"#include \\\"\$2\\\"\" |
    c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -fsyntax-only -I \"\$1\" -x c++ -" sh "$prefix/include"

step pkg-config
# Its output is quoted for a shell, which the space in the prefix needs.
flags=$(PKG_CONFIG_PATH=$libdir/pkgconfig pkg-config --cflags --libs stackprinter)
quietly eval "c++ -std=c++17 consumer/main_job.cpp -o from_pkg_config $flags"
main_job "$tool" env LD_LIBRARY_PATH="$libdir" ./from_pkg_config
cp "$source_dir/samples/from_c.c" .
quietly eval "cc from_c.c -o from_c $flags"
quietly env LD_LIBRARY_PATH="$libdir" ./from_c
grep -q save log || fail "the C program gave no report"

step "programs built with a sanitizer, against the library built with none"
for sanitizer in address thread; do
    quietly eval "c++ -std=c++17 -fsanitize=$sanitizer consumer/sanitized.cpp -o sanitized $flags"
    main_job "$tool" env LD_LIBRARY_PATH="$libdir" ./sanitized
done

cmake_consumer find_package from_install -DCMAKE_PREFIX_PATH="$prefix"

# The working tree, as a repository of its own.
mkdir origin
git -C "$source_dir" ls-files -z --cached --others --exclude-standard |
    tar -C "$source_dir" --null --ignore-failed-read -T - -c | tar -C origin -x
git -C origin init -q -b main
git -C origin add .
git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm snapshot

cmake_consumer FetchContent from_source -DORIGIN="$work/origin" -DSTACKPRINTER_BUILD_TOOLS=OFF
if grep -iE '^[^/]*(catch2|cli11|nlohmann|protozero|libdw|lzma|glib|qt6|libuv)[^=]*=' from_source/CMakeCache.txt; then
    fail "the library alone needs the dependencies above"
fi
# With a fresh cache, but the same folders, so that the library is not compiled again.
rm from_source/CMakeCache.txt from_source/main_job
cmake_consumer add_subdirectory from_source -DORIGIN="$work/from_source/_deps/stackprinter-src"
if grep -i catch2 from_source/CMakeCache.txt; then
    fail "a consumer needs the tests' dependencies"
fi

step "the Debian package"
quietly cpack --config "$build_dir/CPackConfig.cmake" -B packages
package=$(echo packages/stackprinter_*.deb)
dpkg-deb --field "$package" Depends | grep -q libunwind || fail "the package lacks its dependencies"
# A copy of the host's list of packages, so that dpkg checks the dependencies against what is installed.
mkdir -p root/var/lib/dpkg/{info,updates}
cp /var/lib/dpkg/status root/var/lib/dpkg/
cp /var/lib/dpkg/info/format root/var/lib/dpkg/info/
mkdir stubs
ln -s /bin/true stubs/ldconfig # The package's script would rewrite the host's cache.
quietly env PATH="$work/stubs:$PATH:/usr/sbin:/sbin" dpkg --root="$work/root" --log="$work/dpkg.log" \
    --force-not-root --force-script-chrootless --no-triggers --install "$package"
packaged_libdir=$(dirname "$(find root/usr -name libstackprinter.so)")
quietly c++ -std=c++17 consumer/main_job.cpp -o from_package -I root/usr/include -L "$packaged_libdir" -lstackprinter
main_job root/usr/bin/stackprinter env LD_LIBRARY_PATH="$packaged_libdir" ./from_package
run_job root/usr/bin/stackprinter
compgen -G 'root/usr/share/man/man1/stackprinter.1*' >/dev/null || fail "the package lacks the man page"
step "passed"
