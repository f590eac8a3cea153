// Usage: node check_sentry.js ELF ENVELOPE. ELF is the envelope's first image. Sends the envelope with sentry-cli
// to a port of this process on loopback, and prints what Spotlight makes of what arrived.
//
// Only Spotlight's parser and formatter are loaded: its own server listens on every address, and has telemetry.
'use strict';

const assert = require('assert');
const {execFile} = require('child_process');
const {once} = require('events');
const http = require('http');
const path = require('path');
const {buffer} = require('stream/consumers');
const {promisify} = require('util');

const [elf, envelope] = process.argv.slice(2);
const installed = (file) => path.join(process.env.NODE_PATH, file);
const importSpotlight = (file) => import(installed(`@spotlightjs/spotlight/dist/server/${file}.js`));

/** It sees none of the user's settings, so it knows of no other server. */
async function sentryCli(port, ...words) {
  const folder = path.dirname(envelope);
  const env = {
    HOME: folder,
    SENTRY_DSN: `http://key@127.0.0.1:${port}/7`,
    SENTRY_URL: `http://127.0.0.1:${port}`,
    SENTRY_DISABLE_UPDATE_CHECK: 'true',
    SENTRY_CLI_NO_TELEMETRY: '1',
  };
  const program = installed(`@sentry/cli-linux-${process.arch}/bin/sentry-cli`);
  return (await promisify(execFile)(program, words, {env, cwd: folder})).stdout;
}

async function main() {
  const posts = [];
  const server = http.createServer(async (request, response) => {
    posts.push({url: request.url, data: await buffer(request)});
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const {port} = server.address();
  await sentryCli(port, 'send-envelope', '--raw', `${path.dirname(envelope)}/*${path.extname(envelope)}`);
  assert.deepStrictEqual(posts.map(({url}) => url), ['/api/7/envelope/']);

  const {processEnvelope} = await importSpotlight('parser/processEnvelope');
  const {formatError} = await importSpotlight('formatters/md/errors');
  const {envelope: [, [[, event]]]} = processEnvelope({contentType: 'application/x-sentry-envelope', ...posts[0]});
  const {variants: [variant]} = JSON.parse(await sentryCli(port, 'debug-files', 'check', '--json', elf));
  const [image] = event.debug_meta.images;
  assert.deepStrictEqual([image.debug_id, image.code_id], [variant.debug_id, variant.code_id]);
  console.log(formatError(event).join('\n'));
}

main();
