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
  // Node keeps a script's source in memory; names stay, so that stack traces still read.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
});
chmodSync(outfile, 0o755);
