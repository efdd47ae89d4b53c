/**
 * A real etcd, kube-apiserver and kube-controller-manager on loopback. Pods stay Pending, unless
 * sandbox/node adds a node.
 */
import type { ChildProcess } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import {
  closeSync,
  cpSync,
  mkdtempSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { Agent } from 'node:https';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { KubeObject } from '../src/model/objects';
import { DAY } from '../src/util/time';
import { type KeyPair, makeAuthority, makeCertificate } from '../src/server/tls/certificates';
import { type Answer, exchange } from './http';
import { end, freePorts, hasEnded, launch, type Run, run, until } from './processes';
import { program } from './programs';

export const SERVICE_RANGE = '10.0.0.0/16';
/** At this address, the Pods of a real node reach the API server. */
export const API_SERVICE_ADDRESS = '10.0.0.1';

const CONTROLLER_MANAGER = 'system:kube-controller-manager';
/** All but `nobody` may do anything. */
const USERS = {
  admin: 'system:masters',
  alice: 'system:masters',
  bob: 'system:masters',
  nobody: 'guests',
  [CONTROLLER_MANAGER]: 'controllers',
};
export type User = keyof typeof USERS;

export interface ControlPlaneOptions {
  /** Kubernetes 1.29 instead of 1.34. */
  old?: boolean;
  /** Let etcd wait for the disk, as in production. */
  durable?: boolean;
  /** The rules of an audit policy; `auditLog` has what they select. */
  auditRules?: object[];
  apiServerFlags?: (controlPlane: ControlPlane) => string[];
}

export interface CallOptions {
  user?: User;
  headers?: Record<string, string>;
}

export class ControlPlane {
  readonly directory = mkdtempSync(join(tmpdir(), 'release-guard-'));
  /** The controller manager wipes a `hostPath` volume only if it is under /tmp. */
  readonly disks = join('/tmp', `${basename(this.directory)}-disks`);
  url = '';
  etcdUrl = '';
  private peerUrl = '';
  authority!: KeyPair;
  readonly tokens = new Map(Object.keys(USERS).map((user) => [user, randomUUID()]));
  private readonly processes = new Map<string, ChildProcess>();
  private readonly agent = new Agent({ keepAlive: true, timeout: 20_000 });
  private readonly removeDirectory = (): void => {
    for (const folder of [this.directory, this.disks]) {
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    }
  };

  private constructor(private readonly options: ControlPlaneOptions) {}

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const controlPlane = new ControlPlane(options);
    process.on('exit', controlPlane.removeDirectory);
    try {
      await controlPlane.boot();
    } catch (error) {
      await controlPlane.stop();
      throw error;
    }
    return controlPlane;
  }

  path(name: string): string {
    return join(this.directory, name);
  }

  write(name: string, content: string | Buffer): string {
    writeFileSync(this.path(name), content, { mode: 0o600 });
    return this.path(name);
  }

  kubeconfig(user: User = 'admin'): string {
    return this.path(`${user}.kubeconfig`);
  }

  writeKubeconfig(name: string, token: string, server = this.url): string {
    return this.write(
      `${name}.kubeconfig`,
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        clusters: [
          { name: 'sandbox', cluster: { server, 'certificate-authority': this.path('ca.crt') } },
        ],
        users: [{ name, user: { token } }],
        contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: name } }],
        'current-context': 'sandbox',
      }),
    );
  }

  /**
   * An environment in which no program can find the user's own kubeconfig, caches or Helm settings.
   */
  environment(user: User = 'admin'): NodeJS.ProcessEnv {
    const { PATH, GOGC } = process.env;
    return { PATH, GOGC, HOME: this.directory, KUBECONFIG: this.kubeconfig(user) };
  }

  call<Body = KubeObject>(
    method: string,
    path: string,
    body?: unknown,
    { user = 'admin', headers }: CallOptions = {},
  ): Promise<Answer<Body>> {
    const patchType = method === 'PATCH' ? { 'content-type': 'application/merge-patch+json' } : {};
    const allHeaders = {
      authorization: `Bearer ${this.tokens.get(user)}`,
      'user-agent': 'sandbox',
      ...patchType,
      ...headers,
    };
    return exchange(
      this.url + path,
      { method, agent: this.agent, ca: this.authority.cert, headers: allHeaders },
      body,
    );
  }

  /** Like `call`, but anything other than success is an error. */
  async must<Body = KubeObject>(
    method: string,
    path: string,
    body?: unknown,
    options?: CallOptions,
  ): Promise<Body> {
    const answer = await this.call<Body>(method, path, body, options);
    if (answer.status >= 300)
      throw new Error(
        `${method} ${path} answered ${answer.status}: ${JSON.stringify(answer.body)}`,
      );
    return answer.body;
  }

  kubectl(args: string[], { user, input }: { user?: User; input?: string } = {}): Run {
    return run(program('kubectl'), args, { env: this.environment(user), input });
  }

  auditLog<Event>(): Event[] {
    return readFileSync(this.path('audit.log'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line) as Event);
  }

  async restartApiServer(): Promise<void> {
    await this.end('kube-apiserver');
    await this.startApiServer();
  }

  stopControllers(): Promise<void> {
    return this.end('kube-controller-manager');
  }

  /** Copies etcd's data while etcd stands still, as a snapshot of its disk would. */
  backUpEtcd(): void {
    const etcd = this.processes.get('etcd');
    etcd?.kill('SIGSTOP');
    try {
      cpSync(this.path('etcd'), this.path('etcd-backup'), { recursive: true });
    } finally {
      etcd?.kill('SIGCONT');
    }
  }

  /** Goes back to the backup. Kubernetes' manual says to stop the API server for that. */
  async restoreEtcd({ stopsApiServer = true } = {}): Promise<void> {
    if (stopsApiServer) await this.end('kube-controller-manager', 'kube-apiserver');
    await this.end('etcd');
    rmSync(this.path('etcd'), { recursive: true });
    renameSync(this.path('etcd-backup'), this.path('etcd'));
    this.startEtcd();
    if (!stopsApiServer) return this.waitFor('etcd', '/api/v1/namespaces/default');
    await this.startApiServer();
    await this.startControllers();
  }

  async stop(): Promise<void> {
    await Promise.all([...this.processes.values()].map((child) => end(child)));
    this.agent.destroy();
    this.removeDirectory();
    process.off('exit', this.removeDirectory);
  }

  private async end(...names: string[]): Promise<void> {
    for (const name of names) {
      const child = this.processes.get(name);
      this.processes.delete(name);
      if (child) await end(child);
    }
  }

  private launch(name: string, command: string, args: string[]): void {
    const log = openSync(this.path(`${name}.log`), 'a');
    this.processes.set(
      name,
      launch(command, args, {
        stdio: ['ignore', log, log],
        env: {
          GOGC: process.env.GOGC,
          ETCD_UNSUPPORTED_ARCH: process.arch === 'arm64' ? 'arm64' : undefined,
        },
      }),
    );
    closeSync(log);
  }

  private async waitFor(what: string, path: string): Promise<void> {
    await until(
      what,
      async () => {
        for (const [name, child] of this.processes) {
          if (hasEnded(child))
            throw new Error(
              `${name} exited:\n${readFileSync(this.path(`${name}.log`), 'utf8').slice(-2000)}`,
            );
        }
        return (await this.call('GET', path).catch(() => undefined))?.status === 200;
      },
      90_000,
    );
  }

  private async boot(): Promise<void> {
    const [apiPort, etcdPort, peerPort] = await freePorts(3);
    this.url = `https://127.0.0.1:${apiPort}`;
    this.etcdUrl = `http://127.0.0.1:${etcdPort}`;
    this.peerUrl = `http://127.0.0.1:${peerPort}`;
    this.startEtcd();
    await this.writeCredentials();
    await this.startApiServer();
    await this.startControllers();
  }

  private startEtcd(): void {
    const { peerUrl } = this;
    this.launch('etcd', program('etcd'), [
      `--data-dir=${this.path('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      ...(this.options.durable ? [] : ['--unsafe-no-fsync']),
    ]);
  }

  private async startControllers(): Promise<void> {
    this.launch(
      'kube-controller-manager',
      program(this.options.old ? 'oldControllerManager' : 'controllerManager'),
      [
        `--kubeconfig=${this.kubeconfig(CONTROLLER_MANAGER)}`,
        '--use-service-account-credentials',
        '--leader-elect=false',
        '--secure-port=0',
        `--service-account-private-key-file=${this.path('service-accounts.key')}`,
        `--root-ca-file=${this.path('ca.crt')}`,
        '--kube-api-qps=200',
        '--kube-api-burst=400',
        `--flex-volume-plugin-dir=${this.path('volume-plugins')}`,
      ],
    );
    await this.waitFor('the controllers', '/api/v1/namespaces/default/serviceaccounts/default');
  }

  private async writeCredentials(): Promise<void> {
    this.authority = await makeAuthority(Date.now(), 30 * DAY);
    const serving = await makeCertificate(
      this.authority,
      ['localhost', '127.0.0.1', API_SERVICE_ADDRESS],
      Date.now(),
      30 * DAY,
    );
    this.write('ca.crt', this.authority.cert);
    this.write('apiserver.crt', serving.cert);
    this.write('apiserver.key', serving.key);
    this.write(
      'service-accounts.key',
      generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({
        type: 'sec1',
        format: 'pem',
      }),
    );
    this.write(
      'tokens.csv',
      Object.entries(USERS)
        .map(([user, group]) => `${this.tokens.get(user)},${user},${user},${group}\n`)
        .join(''),
    );
    for (const [user, token] of this.tokens) this.writeKubeconfig(user, token);
  }

  private auditFlags(): string[] {
    const policy = {
      apiVersion: 'audit.k8s.io/v1',
      kind: 'Policy',
      omitStages: ['RequestReceived'],
      rules: this.options.auditRules,
    };
    return policy.rules
      ? [
          `--audit-policy-file=${this.write('audit-policy.json', JSON.stringify(policy))}`,
          `--audit-log-path=${this.path('audit.log')}`,
        ]
      : [];
  }

  private async startApiServer(): Promise<void> {
    this.launch('kube-apiserver', program(this.options.old ? 'oldApiServer' : 'apiServer'), [
      `--etcd-servers=${this.etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      '--endpoint-reconciler-type=none',
      `--secure-port=${new URL(this.url).port}`,
      `--cert-dir=${this.directory}`,
      `--tls-cert-file=${this.path('apiserver.crt')}`,
      `--tls-private-key-file=${this.path('apiserver.key')}`,
      `--token-auth-file=${this.path('tokens.csv')}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${this.path('service-accounts.key')}`,
      `--service-account-signing-key-file=${this.path('service-accounts.key')}`,
      `--service-account-issuer=${this.url}`,
      `--service-cluster-ip-range=${SERVICE_RANGE}`,
      ...this.auditFlags(),
      ...(this.options.apiServerFlags?.(this) ?? []),
    ]);
    await this.waitFor('the API server', '/readyz');
  }
}
