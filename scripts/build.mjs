import { chmodSync } from 'node:fs';
import { build } from 'esbuild';

const outfile = 'dist/release-guard.js';

await build({
  entryPoints: ['src/main.ts'],
  outfile,
  bundle: true,
  platform: 'node',
  target: 'node20',
  loader: { '.yaml': 'text', '.css': 'text', '.browser.js': 'text' },
  // node-fetch wants only its URL class. The package is large, and loads a module that newer Nodes warn about.
  alias: { 'whatwg-url': 'node:url' },
  // Node keeps a script's source in memory; names stay, so that stack traces still read.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
});
chmodSync(outfile, 0o755);
