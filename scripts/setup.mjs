// Runs before `npm start` and `npm test`, so it may use nothing that npm installs.
import { statSync } from 'node:fs';
import { runStep } from './step.js';

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function haveDependencies() {
  const isCurrent = modified('node_modules/.package-lock.json') >= modified('package-lock.json');
  if (isCurrent && modified('node_modules/jest')) return true;
  const args = ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'];
  return runStep('Installing dependencies', 'npm', args, { shell: process.platform === 'win32' });
}

function build() {
  return runStep('Building release-guard', process.execPath, ['scripts/build.mjs']);
}

// Unlike process.exit(), this lets a long error reach the end of a pipe.
process.exitCode = haveDependencies() && build() ? 0 : 1;
