#!/usr/bin/env bash
# Samples a call-heavy program every millisecond on each version of Python, all at once. It fails on a crash, and on
# any frame that the program cannot have had.
# usage: scripts/soak_python.sh [SECONDS [BUILD]]    (default: 600; BUILD is a folder that is built already)
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-600}
build=${2:-build/soak_python}
if (($# < 2)); then
    scripts/packages.sh build test
    cmake -S . -B "$build" -G Ninja -DSTACKPRINTER_BUILD_SAMPLES=OFF >/dev/null
    cmake --build "$build" --target stackprinter_tool python_soak_check
fi
scripts/install_pythons.sh
reports=$(mktemp -d)
trap 'rm -r "$reports"' EXIT

soak() {
    STACKPRINTER_INTERVAL=1ms STACKPRINTER_MAX_DIR_BYTES=4G STACKPRINTER_MAX_BYTES_PER_DAY=0 \
        STACKPRINTER_MAX_JANKS_PER_MINUTE=0 timeout "$((seconds + 120))" "$build/bin/stackprinter" run --jank 50ms \
        --hang 1min --dir "$reports/$1" -- "$2" tests/python/fixtures/soak.py "$seconds"
    "$build/bin/python_soak_check" "$reports/$1" | sed "s/^/Python $1: /"
}
runs=()
for version in 3.11 3.12 3.13 3.14; do
    python=/usr/bin/python$version
    [[ -x $python ]] || python=build/pythons/$version/bin/python$version
    if [[ -x $python ]]; then
        soak "$version" "$python" &
        runs+=("$!")
    else
        echo "Python $version: skipped, since it is not installed."
    fi
done
failures=0
for run in "${runs[@]}"; do
    wait "$run" || failures=$((failures + 1))
done
if ((failures > 0 || ${#runs[@]} == 0)); then
    echo "The soak failed." >&2
    exit 1
fi
echo "The soak passed."
