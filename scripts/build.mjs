import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';

const outfile = 'dist/release-guard.js';

/**
 * client-node's generated files only define classes, but its package does not say so. Told that,
 * esbuild keeps those that are used and leaves out the rest, which was measured to save 8 MiB.
 */
const onlyUsedClasses = {
  name: 'only-used-classes',
  setup({ onResolve }) {
    onResolve({ filter: /^\./ }, ({ path, resolveDir }) => {
      const isGenerated = resolveDir.includes(join('client-node', 'dist', 'gen'));
      return isGenerated ? { path: join(resolveDir, path), sideEffects: false } : undefined;
    });
  },
};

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
  // client-node's fetch asks for Node's own punycode, which prints a warning from Node 21 on.
  alias: { punycode: 'punycode/punycode.js' },
  plugins: [onlyUsedClasses],
  legalComments: 'linked',
  banner: { js: '#!/usr/bin/env node' },
  logLevel: 'warning',
};

/**
 * One character beyond Latin-1 makes Node keep the whole source at two bytes a character, which was
 * measured to cost 3 MiB. esbuild escapes such characters, except in regular expressions.
 */
function escapeWideCharacters(source) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return source.replace(/[\u0080-\uffff]/g, escape);
}

try {
  await build(options);
  writeFileSync(outfile, escapeWideCharacters(readFileSync(outfile, 'utf8')));
  chmodSync(outfile, 0o755);
} catch (error) {
  // esbuild has printed each error with its place in the source. A stack trace would bury them.
  if (!error.errors) throw error;
  process.exitCode = 1;
}
