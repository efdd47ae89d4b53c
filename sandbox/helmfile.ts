/** A real helmfile over a real Helm. Its charts are local, and it looks for no updates. */
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import type { Helm } from './helm';
import { type Run, run } from './processes';
import { program } from './programs';

export interface HelmfileRelease {
  name: string;
  objects: object[];
  /** The releases that are synced before this one, and destroyed after it. */
  needs?: string[];
}

export class Helmfile {
  private readonly directory: string;

  /** It uses that Helm's version and namespace. */
  constructor(private readonly helm: Helm) {
    this.directory = mkdtempSync(helm.controlPlane.path('helmfile-'));
  }

  sync(releases: HelmfileRelease[], ...flags: string[]): Run {
    const entries = releases.map(({ objects, ...release }) => ({
      ...release,
      namespace: this.helm.namespace,
      chart: this.helm.chart(objects),
    }));
    writeFileSync(join(this.directory, 'helmfile.yaml'), yaml.dump({ releases: entries }));
    return this.run('sync', ...flags);
  }

  destroy(): Run {
    return this.run('destroy');
  }

  private run(...args: string[]): Run {
    const { controlPlane, major } = this.helm;
    const env = { ...controlPlane.environment(), HELMFILE_UPGRADE_NOTICE_DISABLED: '1' };
    const flags = ['--helm-binary', program(`helm${major}`), '--skip-deps', '--no-color'];
    return run(program('helmfile'), [...args, ...flags], { env, cwd: this.directory });
  }
}
