#!/bin/sh
# Type-checks the HTML report's JavaScript, and lints it and its tests. Run install_export_checkers.sh first.
set -eu
cd "$(dirname "$0")/.."

export NODE_PATH="$PWD/build/export_checkers/node_modules"
"$NODE_PATH/.bin/tsc" --project tools/export/web
"$NODE_PATH/.bin/eslint" --max-warnings 0 --config tools/export/eslint.config.js \
    tools/export tests/export_readers tests/fleet
