#!/usr/bin/env bash
# Runs every linter on all the code. scripts/test.sh installs them.
# usage: scripts/lint.sh [--format]    (--format only lays the C and C++ out as the check wants it)
set -euo pipefail
cd "$(dirname "$0")/.."
exec 2> >(grep -v 'warnings\? generated' >&2)

# Versions of clang-format disagree, so one is named. Debian 12 and 13 both have it.
format() {
    find include src sampler serialize tools samples tests bench \( -name '*.h' -o -name '*.c' -o -name '*.cpp' \) \
        -print0 | xargs -0 clang-format-19 "$@"
}
if [[ ${1:-} == --format ]]; then
    format -i
    exit
fi

format --dry-run --Werror
shellcheck --external-sources scripts/*.sh scripts/platforms/*.sh .ci/run
pyflakes3 tests
scripts/lint_web.sh

# One batch for each target, so that its headers are read once. Nothing is compiled here.
cmake -S . -B build/lint -G Ninja -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DSTACKPRINTER_BUILD_FUZZERS=ON -DSTACKPRINTER_BUILD_BENCHMARKS=ON >/dev/null
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build/lint/compile_commands.json | sort -u |
    xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build/lint --config-file .clang-tidy --quiet

# What no build of this machine's compiles.
tidy=(clang-tidy --quiet --extra-arg=-Iinclude --extra-arg=-std=c++20)
"${tidy[@]}" tests/packaging/consumer/*.cpp tests/abi/*.cpp --
"${tidy[@]}" sampler/arch/aarch64*.cpp tests/aarch64/*.cpp tests/aarch64/fixtures/*.cpp -- --target=aarch64-linux-gnu \
    -I. -Isrc -Itests -idirafter /usr/include -DSTYLE=O2 \
    -DCATCH_MAJOR="$(pkg-config --modversion catch2 | cut -d . -f 1)"
