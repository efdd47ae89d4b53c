/** The chart and the bundle of a released commit, from this repository's own history. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { run, succeeded } from './processes';

export const FIRST_RELEASE = '1a1fd65';
export const LAST_RELEASE = '8770545';

/** A clone that has the first release has the later ones too. */
export const hasReleases = (): boolean =>
  spawnSync('git', ['cat-file', '-e', `${FIRST_RELEASE}^{commit}`]).status === 0;

export interface Build {
  chart: string;
  bundle: string;
}

/** It is built by its own script, but with the packages that are installed today. */
export async function buildReleased(commit: string, folder: string): Promise<Build> {
  mkdirSync(folder);
  const archive = join(folder, 'source.tar');
  await succeeded(run('git', ['archive', `--output=${archive}`, commit]));
  await succeeded(run('tar', ['-xf', archive], { cwd: folder }));
  symlinkSync(resolve('node_modules'), join(folder, 'node_modules'));
  await succeeded(run(process.execPath, ['scripts/build.mjs'], { cwd: folder }));
  return {
    chart: join(folder, 'deploy/chart'),
    bundle: join(folder, 'dist/release-guard.js'),
  };
}
