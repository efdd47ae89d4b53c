import { chmodSync } from 'node:fs';
import { build } from 'esbuild';

const outfile = 'dist/release-guard.js';

const options = {
  entryPoints: ['src/main.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  target: 'node20',
  loader: { '.yaml': 'text', '.css': 'text', '.browser.js': 'text' },
  // Node keeps a script's source in memory: unminified, the peak memory of `scan` was measured to
  // be 27% higher. Names are not shortened, so that stack traces can still be read.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
};

try {
  await build(options);
  chmodSync(outfile, 0o755);
} catch (error) {
  // esbuild has printed each error with its place in the source. A stack trace would bury them.
  if (!error.errors) throw error;
  process.exitCode = 1;
}
