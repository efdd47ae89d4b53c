import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import yaml from 'js-yaml';
import type { ControlPlane, User } from './control-plane';
import { type Run, run } from './processes';
import { program, type ProgramName } from './programs';

export interface Chart {
  objects: object[];
  /** The chart's `crds/` folder. */
  crds?: object[];
  subcharts?: Record<string, object[]>;
}

export interface HelmOptions {
  user?: User;
  env?: NodeJS.ProcessEnv;
  /** Another build of the same major version, such as `oldHelm4`. */
  program?: ProgramName;
}

function writeChart(directory: string, name: string, chart: Chart): string {
  const { objects, crds = [], subcharts = {} } = chart;
  mkdirSync(join(directory, 'templates'), { recursive: true });
  writeFileSync(
    join(directory, 'Chart.yaml'),
    yaml.dump({ apiVersion: 'v2', name, version: '1.0.0' }),
  );
  writeFileSync(
    join(directory, 'templates', 'objects.yaml'),
    objects.map((object) => yaml.dump(object)).join('---\n'),
  );
  for (const [index, definition] of crds.entries()) {
    mkdirSync(join(directory, 'crds'), { recursive: true });
    writeFileSync(join(directory, 'crds', `${index}.yaml`), yaml.dump(definition));
  }
  for (const [subchart, inside] of Object.entries(subcharts))
    writeChart(join(directory, 'charts', subchart), subchart, { objects: inside });
  return directory;
}

/**
 * A real Helm, with charts made from plain objects. It takes Helm 3's flags and translates them for
 * Helm 4.
 */
export class Helm {
  constructor(
    readonly controlPlane: ControlPlane,
    readonly major: 3 | 4,
    readonly namespace: string,
    private readonly options: HelmOptions = {},
  ) {}

  with({ namespace = this.namespace, ...options }: HelmOptions & { namespace?: string }): Helm {
    return new Helm(this.controlPlane, this.major, namespace, { ...this.options, ...options });
  }

  chart(chart: Chart | object[]): string {
    return writeChart(
      mkdtempSync(this.controlPlane.path('chart-')),
      'app',
      Array.isArray(chart) ? { objects: chart } : chart,
    );
  }

  run(...args: string[]): Run {
    const renamed: Record<string, string[]> = {
      '--atomic': ['--rollback-on-failure'],
      '--force': ['--force-replace', '--server-side=false'],
    };
    const translated = this.major === 4 ? args.flatMap((arg) => renamed[arg] ?? [arg]) : args;
    const env = { ...this.controlPlane.environment(this.options.user), ...this.options.env };
    const binary = program(this.options.program ?? `helm${this.major}`);
    return run(binary, [...translated, '--namespace', this.namespace], { env });
  }

  install(release: string, chart: Chart | object[], ...flags: string[]): Run {
    return this.run('install', release, this.chart(chart), ...flags);
  }

  upgrade(release: string, chart: Chart | object[], ...flags: string[]): Run {
    return this.run('upgrade', release, this.chart(chart), ...flags);
  }

  uninstall(release: string, ...flags: string[]): Run {
    return this.run('uninstall', release, ...flags);
  }

  /** The status of the latest revision; undefined if the release has no record. */
  async status(release: string): Promise<string | undefined> {
    const driver = this.options.env?.HELM_DRIVER === 'configmap' ? 'configmaps' : 'secrets';
    const path =
      `/api/v1/namespaces/${this.namespace}/${driver}` +
      `?labelSelector=owner=helm,name=${release}`;
    const { items } = await this.controlPlane.must<{
      items: { metadata: { labels: { version: string; status: string } } }[];
    }>('GET', path);
    return items
      .map((item) => item.metadata.labels)
      .sort((left, right) => Number(right.version) - Number(left.version))[0]?.status;
  }
}
