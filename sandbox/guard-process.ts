import type { ChildProcess } from 'node:child_process';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { AuditEntry } from '../src/audit/entry';
import type { ControlPlane } from './control-plane';
import { end, hasEnded, launch, until } from './processes';

export const BUNDLE = resolve('dist/release-guard.js');

export type LogLine = Partial<AuditEntry> & {
  msg: string;
  level: string;
  time: string;
  port?: number;
  healthPort?: number;
  cause?: string;
};

/** The built server as a child process, with its log at hand. */
export class GuardProcess {
  readonly child: ChildProcess;
  readonly lines: LogLine[] = [];
  stderr = '';
  port = 0;
  healthPort = 0;

  constructor(args: string[], env: NodeJS.ProcessEnv, command = [process.execPath, BUNDLE]) {
    const [executable = '', ...leading] = command;
    this.child = launch(executable, [...leading, ...args], { env });
    this.child.stderr?.on('data', (chunk: Buffer) => (this.stderr += chunk.toString()));
    if (this.child.stdout)
      createInterface(this.child.stdout).on('line', (line) =>
        this.lines.push(JSON.parse(line) as LogLine),
      );
  }

  static dev(
    controlPlane: ControlPlane,
    policy?: object,
    flags: string[] = [],
    command?: string[],
  ): Promise<GuardProcess> {
    const policyFlags = policy
      ? ['--policy', controlPlane.write('policy.json', JSON.stringify(policy))]
      : [];
    return new GuardProcess(
      ['dev', '--kubeconfig', controlPlane.kubeconfig(), '--port', '0', ...policyFlags, ...flags],
      controlPlane.environment(),
      command,
    ).ready();
  }

  get decisions(): AuditEntry[] {
    return this.lines.filter((line) => line.msg === 'decision') as AuditEntry[];
  }

  async ready(timeout = 60_000): Promise<this> {
    const { port = 0, healthPort = 0 } = await until(
      'the guard to be ready',
      () => {
        if (hasEnded(this.child)) throw new Error(`the guard exited: ${this.stderr}`);
        return this.lines.find((line) => line.msg === 'ready');
      },
      timeout,
    ).catch((error: Error) =>
      Promise.reject(new Error(`${error.message}\n${JSON.stringify(this.lines.slice(-5))}`)),
    );
    return Object.assign(this, { port, healthPort });
  }

  async health(path: string): Promise<{ status: number; text: string }> {
    // On a busy machine, the server may close a kept connection just as it is used again.
    const headers = { connection: 'close' };
    const response = await fetch(`http://127.0.0.1:${this.healthPort}${path}`, { headers });
    return { status: response.status, text: await response.text() };
  }

  stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<void> {
    return end(this.child, signal);
  }
}

/** The API server goes on calling a webhook for a moment after its configuration is deleted. */
export async function untilUnguarded(controlPlane: ControlPlane): Promise<void> {
  const path = '/api/v1/namespaces/default/configmaps';
  const metadata = {
    generateName: 'probe-',
    annotations: {
      'meta.helm.sh/release-name': 'probe',
      'meta.helm.sh/release-namespace': 'default',
    },
  };
  const {
    metadata: { name },
  } = await controlPlane.must('POST', path, { metadata });
  await until(
    'the webhooks to be gone',
    async () => (await controlPlane.call('DELETE', `${path}/${name}`)).status === 200,
  );
}
