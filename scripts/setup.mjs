// Runs before `npm start` and `npm test`, so it may use nothing that npm installs.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function run(command, ...args) {
  const { status } = spawnSync(command, args, {
    stdio: 'inherit',
    shell: process.platform === 'win32',
  });
  if (status !== 0) process.exit(status ?? 1);
}

if (
  modified('node_modules/.package-lock.json') < modified('package-lock.json') ||
  !modified('node_modules/jest')
) {
  console.error('Installing dependencies...');
  run('npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}
run('node', 'scripts/build.mjs');
