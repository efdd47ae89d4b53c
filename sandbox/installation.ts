/**
 * The real chart, installed by real Helm. There is no kubelet, so the replicas are local processes
 * with the Deployment's own arguments, volumes and service account, behind an ExternalName Service
 * on loopback.
 */
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { connect, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import type { ControlPlane } from './control-plane';
import { GuardProcess } from './guard-process';
import { Helm } from './helm';
import { freePorts, hasEnded, type Run, succeeded, until } from './processes';

export const GUARD_NAMESPACE = 'release-guard';

interface PodSpec {
  serviceAccountName: string;
  containers: [{ args: string[]; volumeMounts: { name: string; mountPath: string }[] }];
  volumes: { name: string; configMap?: { name: string }; secret?: { secretName: string } }[];
}

export interface ReplicaOptions {
  /** Another address for the API server, such as a proxy's. */
  server?: string;
  flags?: string[];
  command?: string[];
}

export class Installation {
  /** All that were ever started. */
  readonly replicas: GuardProcess[] = [];
  readonly helm: Helm;
  /** Where the volumes of the latest replica are. */
  volumes = '';
  port = 0;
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
      'deploy/chart',
      '--create-namespace',
      '--values',
      file,
      ...flags,
    );
  }

  async startReplicas(
    count: number,
    { server, flags = [], command }: ReplicaOptions = {},
  ): Promise<GuardProcess[]> {
    const { controlPlane } = this;
    const deployment = await controlPlane.must<{ spec: { template: { spec: PodSpec } } }>(
      'GET',
      `/apis/apps/v1/namespaces/${GUARD_NAMESPACE}/deployments/release-guard`,
    );
    const pod = deployment.spec.template.spec;
    const { stdout: token } = await succeeded(
      controlPlane.kubectl([
        'create',
        'token',
        pod.serviceAccountName,
        '-n',
        GUARD_NAMESPACE,
        '--duration=4h',
      ]),
    );
    const env = {
      ...controlPlane.environment(),
      KUBECONFIG: controlPlane.writeKubeconfig(
        `replica-${this.replicas.length}`,
        token.trim(),
        server,
      ),
    };
    const args = [
      ...(await this.mountVolumes(pod)),
      '--host=127.0.0.1',
      '--port=0',
      '--health-port=0',
      '--shutdown-delay=1s',
      ...flags,
    ];
    const started = Array.from({ length: count }, () => new GuardProcess(args, env, command));
    this.replicas.push(...started);
    await Promise.all(started.map((replica) => replica.ready()));
    await until('the Service to have the replicas', () =>
      started.every((replica) => this.endpoints.includes(replica)),
    );
    return started;
  }

  /** The API server learns of a new caBundle a moment after it is written. */
  async untilReached(): Promise<void> {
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

  async stopReplicas(): Promise<void> {
    await Promise.all(this.running.map((replica) => replica.stop('SIGKILL')));
  }

  async stop(): Promise<void> {
    clearInterval(this.prober);
    await this.stopReplicas();
    this.sockets.forEach((socket) => socket.destroy());
    this.service.close();
  }

  private async mountVolumes({ containers: [container], volumes }: PodSpec): Promise<string[]> {
    this.volumes = mkdtempSync(this.controlPlane.path('volumes-'));
    let { args } = container;
    for (const { name, mountPath } of container.volumeMounts) {
      const { configMap, secret } = volumes.find((volume) => volume.name === name) ?? {};
      const source = secret ? `secrets/${secret.secretName}` : `configmaps/${configMap?.name}`;
      const { data = {} } = await this.controlPlane.must(
        'GET',
        `/api/v1/namespaces/${GUARD_NAMESPACE}/${source}`,
      );
      mkdirSync(join(this.volumes, name));
      for (const [file, text] of Object.entries(data))
        writeFileSync(
          join(this.volumes, name, file),
          Buffer.from(text, secret ? 'base64' : 'utf8'),
        );
      args = args.map((arg) => arg.replace(mountPath, join(this.volumes, name)));
    }
    return args;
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
    const replica = this.endpoints[this.turn++ % this.endpoints.length];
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
