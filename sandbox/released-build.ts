/** The chart and the bundle of the released commit, from this repository's own history. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { run, succeeded } from './processes';

export const RELEASED_COMMIT = '1a1fd65';

export const hasReleasedCommit = (): boolean =>
  spawnSync('git', ['cat-file', '-e', `${RELEASED_COMMIT}^{commit}`]).status === 0;

/** It is built by its own script, but with the packages that are installed today. */
export async function buildReleased(folder: string): Promise<{ chart: string; bundle: string }> {
  mkdirSync(folder);
  const archive = join(folder, 'source.tar');
  await succeeded(run('git', ['archive', `--output=${archive}`, RELEASED_COMMIT]));
  await succeeded(run('tar', ['-xf', archive], { cwd: folder }));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  await succeeded(run(process.execPath, ['scripts/build.mjs'], { cwd: folder }));
  return {
    chart: join(folder, 'deploy/chart'),
    bundle: join(folder, 'dist/release-guard.js'),
  };
}
