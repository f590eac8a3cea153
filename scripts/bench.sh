#!/usr/bin/env bash
# Builds and runs the benchmarks, which takes about fifteen minutes. Leave the machine otherwise idle.
# usage: scripts/bench.sh [Google Benchmark option...]
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/packages.sh build bench
scripts/install_pythons.sh

# Some rows stand beside release 1.0.0, which is built from the history if that is here.
release=584aea4
if git cat-file -e "$release" 2>/dev/null; then
    export STACKPRINTER_RELEASE_PREFIX=${STACKPRINTER_RELEASE_PREFIX:-$PWD/build/release/installed}
    if [[ ! -d $STACKPRINTER_RELEASE_PREFIX ]]; then
        mkdir -p build/release
        git archive "$release" | tar -x -C build/release
        cmake -S build/release -B build/release/build -G Ninja -DSTACKPRINTER_BUILD_TESTS=OFF \
            -DSTACKPRINTER_BUILD_SAMPLES=OFF -DCMAKE_INSTALL_PREFIX="$STACKPRINTER_RELEASE_PREFIX" \
            -DCMAKE_INSTALL_LIBDIR=lib >/dev/null
        cmake --build build/release/build --target install >/dev/null
    fi
fi

cmake -S . -B build/bench -G Ninja -DSTACKPRINTER_BUILD_BENCHMARKS=ON -DSTACKPRINTER_BUILD_TESTS=OFF \
    -DSTACKPRINTER_BUILD_SAMPLES=OFF >/dev/null
programs=$(basename -s .cpp bench/*_bench.cpp)
# shellcheck disable=SC2086 # One target for each word.
cmake --build build/bench --target $programs
for program in $programs; do
    "build/bench/bin/$program" "$@"
done
