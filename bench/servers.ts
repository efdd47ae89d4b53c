/** The contenders. Each logs to a file, so that no third process competes for the two cores. */
import type { ChildProcess } from 'node:child_process';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ControlPlane } from '../sandbox/control-plane';
import { BUNDLE } from '../sandbox/guard-process';
import { exchange } from '../sandbox/http';
import { end, freePorts, hasEnded, launch, run, succeeded, until } from '../sandbox/processes';
import { CACHE } from '../sandbox/programs';
import { reviewOf } from './fixtures';
import { check } from './results';

const PEPR = 'pepr@1.1.4';

/** The Node that every contender runs on. The benchmark itself stays on its own. */
export const runtime = { node: process.execPath };

/** It is tuned for this build, so the other contenders run with their own defaults. */
function imageEnvironment(): NodeJS.ProcessEnv {
  const lines = readFileSync('Dockerfile', 'utf8').matchAll(/^ENV (\w+)=(\S+)$/gm);
  return Object.fromEntries([...lines].map(([, name = '', value]) => [name, value]));
}

export class Server {
  private constructor(
    private readonly child: ChildProcess,
    readonly url: string,
    private readonly logFile: string,
  ) {}

  /** It is ready once `route` answers; with no route, once its log says so. */
  static async start(
    controlPlane: ControlPlane,
    args: (port: number) => string[],
    env: NodeJS.ProcessEnv,
    route?: string,
  ): Promise<Server> {
    const [port = 0] = await freePorts(1);
    const logFile = controlPlane.path(`server-${port}.log`);
    const log = openSync(logFile, 'w');
    const shared = {
      PORT: String(port),
      SSL_CERT_PATH: controlPlane.path('apiserver.crt'),
      SSL_KEY_PATH: controlPlane.path('apiserver.key'),
    };
    const child = launch(runtime.node, args(port), {
      stdio: ['ignore', log, log],
      env: { ...controlPlane.environment(), ...shared, ...env },
    });
    closeSync(log);
    const server = new Server(child, `https://127.0.0.1:${port}`, logFile);
    await until(
      'a server to answer',
      async () => {
        if (hasEnded(child)) throw new Error(`a server exited:\n${server.log.slice(-2000)}`);
        if (!route) return server.log.includes('"msg":"ready"');
        return (
          (
            await exchange(
              server.url + route,
              { method: 'POST', ca: controlPlane.authority.cert },
              reviewOf(0, 'DELETE'),
            ).catch(() => undefined)
          )?.status === 200
        );
      },
      180_000,
    );
    return server;
  }

  get log(): string {
    return readFileSync(this.logFile, 'utf8');
  }

  async residentMiB(): Promise<number> {
    return (
      Number((await succeeded(run('ps', ['-o', 'rss=', '-p', String(this.child.pid)]))).stdout) /
      1024
    );
  }

  /** Linux alone keeps this figure. */
  get peakMiB(): number {
    check(!hasEnded(this.child), `a server exited:\n${this.log.slice(-2000)}`);
    const status = readFileSync(`/proc/${this.child.pid}/status`, 'utf8');
    return Number(/VmHWM:\s+(\d+)/.exec(status)?.[1]) / 1024;
  }

  /** The guard's metrics. */
  async scrape(): Promise<string> {
    const port = /"healthPort":(\d+)/.exec(this.log)?.[1];
    return (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  }

  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  stop(): Promise<void> {
    return end(this.child);
  }
}

interface GuardOptions {
  nodeFlags?: string[];
  bundle?: string;
  flags?: string[];
}

export function startGuard(
  controlPlane: ControlPlane,
  { nodeFlags = [], bundle = BUNDLE, flags = [] }: GuardOptions = {},
): Promise<Server> {
  const tls = [
    '--tls-cert',
    controlPlane.path('apiserver.crt'),
    '--tls-key',
    controlPlane.path('apiserver.key'),
  ];
  const serve = [...nodeFlags, bundle, 'serve', '--host=127.0.0.1', '--health-port=0'];
  const args = (port: number): string[] => [...serve, `--port=${port}`, ...tls, ...flags];
  return Server.start(controlPlane, args, imageEnvironment());
}

export function startDev(
  controlPlane: ControlPlane,
  healthPort: number,
  bundle = BUNDLE,
): Promise<Server> {
  const args = (port: number): string[] => [
    bundle,
    'dev',
    `--kubeconfig=${controlPlane.kubeconfig()}`,
    `--port=${port}`,
    `--health-port=${healthPort}`,
  ];
  return Server.start(controlPlane, args, imageEnvironment());
}

export function startBare(controlPlane: ControlPlane): Promise<Server> {
  const env = {
    API_URL: controlPlane.url,
    API_CA_PATH: controlPlane.path('ca.crt'),
    API_TOKEN: controlPlane.tokens.get('admin') ?? '',
  };
  return Server.start(controlPlane, () => ['bench/bare-server.cjs'], env, '/validate');
}

export async function startPepr(controlPlane: ControlPlane): Promise<Server> {
  const prefix = join(CACHE, PEPR);
  if (!existsSync(join(prefix, 'node_modules/.package-lock.json'))) {
    console.error(`Installing ${PEPR} into ${prefix} ...`);
    mkdirSync(prefix, { recursive: true });
    await succeeded(
      run('npm', [
        'install',
        '--prefix',
        prefix,
        '--ignore-scripts',
        '--no-audit',
        '--no-fund',
        PEPR,
      ]),
    );
  }
  // Pepr binds its routes only once it has seen its store.
  const schema = {
    openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
  };
  await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name: 'pepr-system' } });
  await controlPlane.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
    metadata: { name: 'peprstores.pepr.dev' },
    spec: {
      group: 'pepr.dev',
      scope: 'Namespaced',
      names: { kind: 'PeprStore', plural: 'peprstores' },
      versions: [{ name: 'v1', served: true, storage: true, schema }],
    },
  });
  await until(
    "Pepr's store",
    async () => (await controlPlane.call('GET', '/apis/pepr.dev/v1/peprstores')).status === 200,
  );
  const env = {
    NODE_PATH: join(prefix, 'node_modules'),
    PEPR_API_PATH: 'bench',
    LOG_LEVEL: 'warn',
  };
  return Server.start(controlPlane, () => ['bench/pepr-server.cjs'], env, '/validate/bench');
}
