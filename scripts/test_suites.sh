#!/usr/bin/env bash
# Runs CPython's and GLib's own tests with and without `stackprinter run`, and compares them test by test.
# usage: scripts/test_suites.sh BUILD_DIR [--jobs N] [--startup DURATION] [PATTERN...]
# A pattern is like 'glib/gdbus-*' or 'cpython/*'.
set -euo pipefail
(($# > 0)) || { echo "usage: $0 BUILD_DIR [--jobs N] [--startup DURATION] [PATTERN...]" >&2 && exit 2; }
tool=$(realpath -m "$1/bin/stackprinter")
[[ -x $tool ]] || { echo "$tool is missing; build it first" >&2 && exit 2; }
shift
cd "$(dirname "$0")/.."
scripts/packages.sh suites

# The tests get a network with only loopback, no way to the machine's daemons, and leave no process behind.
namespaces=(--net --mount --pid --fork --mount-proc --kill-child)
((EUID == 0)) || namespaces+=(--map-root-user)
# shellcheck disable=SC2016 # The inner shell expands it.
exec unshare "${namespaces[@]}" bash -ec '
    PATH=$PATH:/usr/sbin ip link set lo up
    mount -t tmpfs tmpfs /run
    /usr/bin/python3 scripts/compare_suites.py "$@"
    exit  # This shell stays as process 1, to reap orphans.' bash "$tool" "$@"
