#!/bin/sh
# Installs Node.js and the browsers if they are missing, and npm packages into build/export_checkers, where
# tests/export_readers and lint_web.sh look. These versions run on Debian 12's Node.js 18.
set -eu
cd "$(dirname "$0")/.."

command -v npm >/dev/null || scripts/packages.sh node

readers="speedscope@1.25.0 ajv@8.20.0 csv-parse@7.0.3 playwright-core@1.56.1"
readers="$readers @sentry/cli@3.8.3 @spotlightjs/spotlight@4.11.8"
linters="eslint@9.39.5 @eslint/js@9.39.5 globals@17.15.1 typescript@5.9.3"
echo "Installing with npm, into build/export_checkers: $readers $linters"
mkdir -p build/export_checkers
# shellcheck disable=SC2086 # The lists are meant to be split.
npm install --prefix build/export_checkers --no-save --no-package-lock --ignore-scripts --no-audit --no-fund \
    --prefer-offline $readers $linters

if grep -qx ID=ubuntu /etc/os-release; then
    # Ubuntu's Chromium is a snap, which cannot see the tests' files.
    build/export_checkers/node_modules/.bin/playwright-core install --with-deps --only-shell chromium
else
    { command -v chromium && command -v firefox-esr; } >/dev/null || scripts/packages.sh browser
fi
