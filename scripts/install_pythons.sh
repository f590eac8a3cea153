#!/bin/sh
# Puts the versions of Python that the system lacks into build/pythons, where tests/python looks. They come from
# conda-forge. Without micromamba it does nothing, and the tests of those versions are skipped.
set -eu
cd "$(dirname "$0")/.."

command -v micromamba >/dev/null || exit 0
for version in 3.11 3.12 3.13 3.14 3.14t; do
    folder=$PWD/build/pythons/$version
    if [ -x "/usr/bin/python$version" ] || [ -x "$folder/bin/python$version" ]; then
        continue
    fi
    case $version in
        *t) package=python-freethreading=${version%t} ;;
        *) package=python=$version ;;
    esac
    echo "Installing with micromamba, into build/pythons: $package"
    micromamba create --quiet --yes --no-pyc --prefix "$folder" --override-channels --channel conda-forge \
        "$package" >/dev/null || echo "That failed, so its tests will be skipped." >&2
done
