/**
 * The real chart, installed by real Helm. There is no kubelet, so the replicas are local processes
 * with the Deployment's own arguments, environment, volumes and service account, behind an
 * ExternalName Service on loopback.
 */
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { isArmed, secretOf } from '../src/kube/live-hooks';
import {
  type WebhookConfiguration,
  type WebhookKind,
  webhookPath,
} from '../src/kube/webhook-configuration';
import type { ControlPlane } from './control-plane';
import { GuardProcess } from './guard-process';
import { Helm } from './helm';
import { freePorts, hasEnded, type Run, until } from './processes';

export const GUARD_NAMESPACE = 'release-guard';

const LOCAL_FLAGS = ['--host=127.0.0.1', '--port=0', '--health-port=0', '--shutdown-delay=1s'];

interface Variable {
  name: string;
  value?: string;
  valueFrom?: { secretKeyRef: { name: string; key: string } };
}

interface PodSpec {
  serviceAccountName: string;
  containers: [
    { args: string[]; env?: Variable[]; volumeMounts: { name: string; mountPath: string }[] },
  ];
  volumes: { name: string; configMap?: { name: string }; secret?: { secretName: string } }[];
}

/** What a kubelet would give the Deployment's container. */
export interface Pod {
  args: string[];
  env: Record<string, string>;
  /** By its path in the container, the local folder of each volume. */
  mounts: Map<string, string>;
  token: string;
}

export interface ReplicaOptions {
  /** Another address for the API server, such as a proxy's. */
  server?: string;
  flags?: string[];
  command?: string[];
  /** Runs each replica in its own way, as in a container. Then only `flags` still counts. */
  runtime?: (pod: Pod) => GuardProcess;
}

export class Installation {
  /** All that were ever started. */
  readonly replicas: GuardProcess[] = [];
  readonly helm: Helm;
  /** Where the volumes of the latest replica are. */
  volumes = '';
  /** The chart that `apply` installs. */
  chart = 'deploy/chart';
  port = 0;
  /**
   * If set, this replica gets every new connection. The API server reuses the connection that fell
   * idle last, so without this a replica may never get a call.
   */
  chosenReplica?: GuardProcess;
  private endpoints: GuardProcess[] = [];
  private turn = 0;
  private readonly sockets = new Set<Socket>();
  private readonly service = createServer({ noDelay: true }, (socket) => this.forward(socket));
  private readonly prober = setInterval(() => void this.probe(), 200);

  constructor(
    private readonly controlPlane: ControlPlane,
    major: 3 | 4 = 4,
  ) {
    this.helm = new Helm(controlPlane, major, GUARD_NAMESPACE);
  }

  async listen(): Promise<this> {
    [this.port = 0] = await freePorts(1);
    this.service.listen(this.port, '127.0.0.1');
    return this;
  }

  get running(): GuardProcess[] {
    return this.replicas.filter((replica) => !hasEnded(replica.child));
  }

  /** Never a ClusterIP Service: the API server would dial an address outside this machine. */
  apply(values: object = {}, ...flags: string[]): Run {
    const file = this.controlPlane.write(
      'values.json',
      JSON.stringify({ ...values, service: { externalName: 'localhost', port: this.port } }),
    );
    return this.helm.run(
      'upgrade',
      '--install',
      'release-guard',
      this.chart,
      '--create-namespace',
      '--values',
      file,
      ...flags,
    );
  }

  async startReplicas(count: number, options: ReplicaOptions = {}): Promise<GuardProcess[]> {
    const { flags = [], runtime = (pod) => this.runLocally(pod, options) } = options;
    const pod = await this.preparePod();
    pod.args.push(...LOCAL_FLAGS, ...flags);
    const started = Array.from({ length: count }, () => runtime(pod));
    this.replicas.push(...started);
    await Promise.all(started.map((replica) => replica.ready()));
    await until('the Service to have the replicas', () =>
      started.every((replica) => this.endpoints.includes(replica)),
    );
    return started;
  }

  configuration(kind: WebhookKind = 'validating'): Promise<WebhookConfiguration> {
    return this.controlPlane.must('GET', webhookPath(kind));
  }

  /** The path at which the API server calls a route now. */
  async pathOf(route: string): Promise<string> {
    const secret = secretOf(await this.configuration());
    return secret ? `${route}/${secret}` : route;
  }

  /** The API server learns of a change to the hooks a moment after it is written. */
  async untilReached(): Promise<void> {
    await until('the hooks to fail closed', async () => isArmed(await this.configuration()));
    const probe =
      `/api/v1/namespaces/${GUARD_NAMESPACE}` + '/configmaps/release-guard-policy?dryRun=All';
    const override = { metadata: { annotations: { 'release-guard.io/unguarded-until': 'probe' } } };
    await until(
      'requests to reach the guard',
      async () =>
        (await this.controlPlane.call('DELETE', probe)).warnings.length &&
        (await this.controlPlane.call('PATCH', probe, override)).warnings.length,
    );
  }

  async stopReplicas(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    await Promise.all(this.running.map((replica) => replica.stop(signal)));
  }

  /** A call that is under way fails. */
  cutConnections(): void {
    this.sockets.forEach((socket) => socket.destroy());
  }

  async stop(): Promise<void> {
    clearInterval(this.prober);
    await this.stopReplicas();
    this.cutConnections();
    this.service.close();
  }

  private runLocally(pod: Pod, { server, command }: ReplicaOptions): GuardProcess {
    const { controlPlane } = this;
    let { args } = pod;
    for (const [mountPath, folder] of pod.mounts) {
      args = args.map((arg) => arg.replace(mountPath, folder));
    }
    // A replica may be reading the file of an earlier one.
    const kubeconfig = controlPlane.writeKubeconfig(`replica-${randomUUID()}`, pod.token, server);
    const env = { ...controlPlane.environment(), ...pod.env, KUBECONFIG: kubeconfig };
    return new GuardProcess(args, env, command);
  }

  private async preparePod(): Promise<Pod> {
    const deployment = await this.controlPlane.must<{ spec: { template: { spec: PodSpec } } }>(
      'GET',
      `/apis/apps/v1/namespaces/${GUARD_NAMESPACE}/deployments/release-guard`,
    );
    const { spec } = deployment.spec.template;
    const [container] = spec.containers;
    return {
      // The chart doubles each $, which a kubelet undoes.
      args: container.args.map((arg) => arg.replaceAll('$$', '$')),
      env: await this.resolveVariables(container.env ?? []),
      mounts: await this.mountVolumes(spec),
      token: await this.createToken(spec.serviceAccountName),
    };
  }

  private async createToken(account: string): Promise<string> {
    const { status } = await this.controlPlane.must<{ status: { token: string } }>(
      'POST',
      `/api/v1/namespaces/${GUARD_NAMESPACE}/serviceaccounts/${account}/token`,
      { spec: { expirationSeconds: 4 * 3600 } },
    );
    return status.token;
  }

  private async dataOf(source: string): Promise<Record<string, string>> {
    const path = `/api/v1/namespaces/${GUARD_NAMESPACE}/${source}`;
    return (await this.controlPlane.must('GET', path)).data ?? {};
  }

  private async resolveVariables(variables: Variable[]): Promise<Pod['env']> {
    const env: Pod['env'] = {};
    for (const { name, value = '', valueFrom } of variables) {
      env[name] = valueFrom ? await this.readSecretKey(valueFrom.secretKeyRef) : value;
    }
    return env;
  }

  private async readSecretKey({ name, key }: { name: string; key: string }): Promise<string> {
    const encoded = (await this.dataOf(`secrets/${name}`))[key];
    if (encoded === undefined) throw new Error(`the Secret ${name} has no key ${key}`);
    return Buffer.from(encoded, 'base64').toString();
  }

  private async mountVolumes({
    containers: [container],
    volumes,
  }: PodSpec): Promise<Pod['mounts']> {
    this.volumes = mkdtempSync(this.controlPlane.path('volumes-'));
    const mounts: Pod['mounts'] = new Map();
    for (const { name, mountPath } of container.volumeMounts) {
      const { configMap, secret } = volumes.find((volume) => volume.name === name) ?? {};
      const source = secret ? `secrets/${secret.secretName}` : `configmaps/${configMap?.name}`;
      const folder = join(this.volumes, name);
      mkdirSync(folder);
      for (const [file, text] of Object.entries(await this.dataOf(source))) {
        writeFileSync(join(folder, file), Buffer.from(text, secret ? 'base64' : 'utf8'));
      }
      mounts.set(mountPath, folder);
    }
    return mounts;
  }

  private async probe(): Promise<void> {
    const listening = this.running.filter((replica) => replica.port);
    const answers = await Promise.all(
      listening.map((replica) => replica.health('/readyz').catch(() => undefined)),
    );
    this.endpoints = listening.filter((_, index) => answers[index]?.status === 200);
  }

  /**
   * As kube-proxy does: a new connection goes to a ready replica, and an open one stays where it
   * is.
   */
  private forward(client: Socket): void {
    const replica = this.chosenReplica ?? this.endpoints[this.turn++ % this.endpoints.length];
    if (!replica) return void client.resetAndDestroy();
    const upstream = connect({ port: replica.port, host: '127.0.0.1', noDelay: true });
    for (const [from, to] of [
      [client, upstream],
      [upstream, client],
    ] as const) {
      this.sockets.add(from);
      from
        .on('error', () => to.destroy())
        .on('close', () => this.sockets.delete(from))
        .pipe(to);
    }
  }
}
