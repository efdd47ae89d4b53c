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
  // node-fetch wants only the URL class of this large package, and Node has its own. Without the
  // alias, the peak memory of `scan` was measured to be 12% higher.
  alias: { 'whatwg-url': 'node:url' },
  // Node keeps a script's source in memory: unminified, the peak memory of `scan` was measured to
  // be 27% higher. Names are not shortened, so that stack traces can still be read.
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'linked',
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
});
chmodSync(outfile, 0o755);
