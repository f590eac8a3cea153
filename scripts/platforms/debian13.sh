#!/usr/bin/env bash
# Part of scripts/test_platforms.sh: the README's two commands, in a Debian 13 root that starts with only apt.
# usage: debian13.sh [STEP_OF_TEST_SH...]
set -euo pipefail
source scripts/platforms/roots.sh

make_root debian13 --variant=apt
root=$work/debian13
# The servers that the tests install must not start.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
copy_sources "$root/stackprinter"
git init --quiet "$root/stackprinter" # The packaging test asks git for the list of files.

in_root debian13 scripts/demo.sh
in_root debian13 scripts/test.sh "$@"
