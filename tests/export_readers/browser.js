// Opens a local file in a headless browser.
'use strict';

const assert = require('assert');
const fs = require('fs');
const {pathToFileURL} = require('url');
const playwright = require('playwright-core');

/** The one on PATH, or else undefined, for Playwright's own. A snap cannot see our files in /tmp. */
function findProgram(name) {
  const paths = process.env.PATH.split(':').map((folder) => `${folder}/${name}`);
  return paths.find((path) => !path.startsWith('/snap/') && fs.existsSync(path));
}

const launchers = {
  chromium: () => playwright.chromium.launch({
    executablePath: findProgram('chromium'),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
  }),
  // Playwright's `firefox` needs its own patched build. This one speaks WebDriver BiDi, which any Firefox does.
  firefox: () => playwright._bidiFirefox.launch({executablePath: findProgram('firefox-esr')}),
};

/** Runs `check(page)`, then fails if the page threw, opened a dialog or asked for anything but a file. */
async function withPage(file, check, browserName = 'chromium') {
  const browser = await launchers[browserName]();
  try {
    const notInFirefox = browserName === 'chromium' ? {offline: true, hasTouch: true} : {};
    const page = await browser.newPage({viewport: {width: 1280, height: 800}, ...notInFirefox});
    const faults = [];
    page.on('pageerror', (error) => faults.push(`threw ${error}`));
    page.on('console', (message) => message.type() === 'error' && faults.push(`logged ${message.text()}`));
    page.on('request', (request) => /^(file|data|blob):/.test(request.url()) || faults.push(request.url()));
    page.on('dialog', (dialog) => {
      faults.push(`opened a dialog: ${dialog.message()}`);
      dialog.dismiss();
    });
    await page.goto(pathToFileURL(file).href);
    await check(page);
    assert.deepStrictEqual(faults, []);
  } finally {
    await browser.close();
  }
}

module.exports = {withPage};
