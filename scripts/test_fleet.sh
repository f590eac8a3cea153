#!/usr/bin/env bash
# Loads a made-up fleet's stalls into ClickHouse, checks the shipped queries against the tool, and measures
# them. docs/fleet.md has the figures. It installs the engine (npm's chdb, over 500 MB) into build/fleet_engine.
# usage: scripts/test_fleet.sh [STALLS]    (default: 1000000)
# With BUILD_DIR set, it uses that configured build instead of one of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

build=${BUILD_DIR:-build/fleet}
if [[ -z ${BUILD_DIR:-} ]]; then
    scripts/packages.sh build test
    cmake -S . -B "$build" -G Ninja >/dev/null
fi
cmake --build "$build" --target stackprinter_tool fleet_stalls

command -v npm >/dev/null || scripts/packages.sh node
if [[ ! -d build/fleet_engine/node_modules/chdb ]]; then
    mkdir -p build/fleet_engine
    npm install --prefix build/fleet_engine --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
        chdb@3.4.0
fi

NODE_PATH="$PWD/build/fleet_engine/node_modules" node tests/fleet/check_fleet.js "$build/bin" "${1:-1000000}"
echo "The fleet test passed."
