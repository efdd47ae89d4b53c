/**
 * The real Argo CD beside a control plane: its application controller, its repo server and Redis.
 * There is no argocd-server, so callers drive it through the Application objects.
 *
 * The controller serves metrics on every interface and has no flag against that. So it starts only
 * in a namespace from loopback-only.ts, where the control plane must be too.
 */
import type { ChildProcess } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { ControlPlane } from './control-plane';
import { requireLoopbackOnly } from './loopback-only';
import { end, freePorts, hasEnded, launch, until } from './processes';
import { program, type ProgramName } from './programs';

export const ARGO_PROGRAMS: ProgramName[] = ['argocd', 'redis', 'git', 'helm3'];
export const ARGO_NAMESPACE = 'argocd';
const ARGO_API = `/apis/argoproj.io/v1alpha1/namespaces/${ARGO_NAMESPACE}`;
export const APPLICATIONS = `${ARGO_API}/applications`;

const CONFIG_MAPS = `/api/v1/namespaces/${ARGO_NAMESPACE}/configmaps`;
const SECRETS = `/api/v1/namespaces/${ARGO_NAMESPACE}/secrets`;
/** Argo CD overlooks settings that lack this label. */
const SETTINGS_LABELS = { 'app.kubernetes.io/part-of': 'argocd' };

export class ArgoCd {
  /** The destination that Argo CD reaches as its controller, like the cluster that it runs in. */
  readonly localServer: string;
  /** The same cluster by another name, reached as one that `argocd cluster add` has added. */
  readonly remoteServer: string;
  private readonly processes = new Map<string, ChildProcess>();

  private constructor(private readonly controlPlane: ControlPlane) {
    this.localServer = controlPlane.url;
    this.remoteServer = controlPlane.url.replace('127.0.0.1', 'localhost');
  }

  static async start(controlPlane: ControlPlane): Promise<ArgoCd> {
    requireLoopbackOnly("Argo CD's controller");
    const argo = new ArgoCd(controlPlane);
    try {
      await argo.launchAll(await argo.configure());
    } catch (error) {
      await argo.stop();
      throw error;
    }
    return argo;
  }

  /** Throws with the end of its log if one of the programs has exited. */
  checkRunning(): void {
    for (const [name, child] of this.processes) {
      if (hasEnded(child)) throw new Error(`${name} exited:\n${this.log(name).slice(-2000)}`);
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.processes.values()].map((child) => end(child)));
  }

  private log(name: string): string {
    return readFileSync(this.controlPlane.path(`${name}.log`), 'utf8');
  }

  /** Creates what an installation has in its cluster, and returns the controller's kubeconfig. */
  private async configure(): Promise<string> {
    const { controlPlane } = this;
    await controlPlane.must('POST', '/api/v1/namespaces', { metadata: { name: ARGO_NAMESPACE } });
    await this.defineKind('Application');
    await this.defineKind('AppProject');
    await controlPlane.must('POST', CONFIG_MAPS, {
      metadata: { name: 'argocd-cm', labels: SETTINGS_LABELS },
      // The in-cluster address is a Service's, and the sandbox has no network for Services.
      data: { 'cluster.inClusterEnabled': 'false' },
    });
    await controlPlane.must('POST', SECRETS, {
      metadata: { name: 'argocd-secret', labels: SETTINGS_LABELS },
      stringData: { 'server.secretkey': randomUUID() },
    });
    await controlPlane.must('POST', `${ARGO_API}/appprojects`, {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'AppProject',
      metadata: { name: 'default' },
      spec: {
        sourceRepos: ['*'],
        destinations: [
          { server: this.localServer, namespace: '*' },
          { server: this.remoteServer, namespace: '*' },
        ],
        clusterResourceWhitelist: [{ group: '*', kind: '*' }],
      },
    });
    const controllerToken = await this.addAdmin(ARGO_NAMESPACE, 'argocd-application-controller');
    const managerToken = await this.addAdmin('kube-system', 'argocd-manager');
    await this.addCluster('local', this.localServer, controllerToken);
    await this.addCluster('remote', this.remoteServer, managerToken);
    return controlPlane.writeKubeconfig('argocd', controllerToken);
  }

  /** Like Argo CD's own definitions, this has no status subresource. Unlike them, no schema. */
  private async defineKind(kind: string): Promise<void> {
    const { controlPlane } = this;
    const plural = `${kind.toLowerCase()}s`;
    const openAPIV3Schema = { type: 'object', 'x-kubernetes-preserve-unknown-fields': true };
    await controlPlane.must('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.argoproj.io` },
      spec: {
        group: 'argoproj.io',
        names: { kind, plural },
        scope: 'Namespaced',
        versions: [{ name: 'v1alpha1', served: true, storage: true, schema: { openAPIV3Schema } }],
      },
    });
    await until(`${plural} to be served`, async () => {
      const { status } = await controlPlane.call('GET', `${ARGO_API}/${plural}`);
      return status === 200;
    });
  }

  /** Creates a service account that may do anything, and returns its token. */
  private async addAdmin(namespace: string, name: string): Promise<string> {
    const { controlPlane } = this;
    const accounts = `/api/v1/namespaces/${namespace}/serviceaccounts`;
    await controlPlane.must('POST', accounts, { metadata: { name } });
    await controlPlane.must('POST', '/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
      metadata: { name },
      roleRef: { kind: 'ClusterRole', name: 'cluster-admin' },
      subjects: [{ kind: 'ServiceAccount', namespace, name }],
    });
    const { status } = await controlPlane.must<{ status: { token: string } }>(
      'POST',
      `${accounts}/${name}/token`,
      { spec: {} },
    );
    return status.token;
  }

  private async addCluster(name: string, server: string, bearerToken: string): Promise<void> {
    const caData = Buffer.from(this.controlPlane.authority.cert).toString('base64');
    const config = JSON.stringify({ bearerToken, tlsClientConfig: { caData } });
    await this.controlPlane.must('POST', SECRETS, {
      metadata: { name, labels: { 'argocd.argoproj.io/secret-type': 'cluster' } },
      stringData: { name, server, config },
    });
  }

  private folder(name: string): string {
    const path = this.controlPlane.path(join('argocd', name));
    mkdirSync(path, { recursive: true });
    return path;
  }

  /** By default Argo CD keeps its files under /app and /home/argocd. */
  private environment(kubeconfig: string): NodeJS.ProcessEnv {
    // The repo server renders charts with whatever is called `helm`, and expects Helm 3.
    const bin = this.folder('bin');
    symlinkSync(program('helm3'), join(bin, 'helm'));
    return {
      PATH: [bin, dirname(program('git')), process.env.PATH].join(delimiter),
      HOME: this.folder('home'),
      TMPDIR: this.folder('tmp'),
      KUBECONFIG: kubeconfig,
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_GNUPGHOME: this.folder('gnupg'),
      ARGOCD_PLUGINSOCKFILEPATH: this.folder('plugins'),
      ARGOCD_SSH_DATA_PATH: this.folder('ssh'),
      ARGOCD_TLS_DATA_PATH: this.folder('tls'),
    };
  }

  private async launchAll(kubeconfig: string): Promise<void> {
    const [redisPort, repoPort, repoMetricsPort, metricsPort, unusedPort] = await freePorts(5);
    const env = this.environment(kubeconfig);
    const redisFlag = `--redis=127.0.0.1:${redisPort}`;
    const redisArgs = ['--bind', '127.0.0.1', '--port', String(redisPort), '--save', ''];
    this.launch('redis', program('redis'), redisArgs, env);
    const launchPart = (name: string, args: string[]): void => {
      // As in its image, a link's name picks the part, and is the manager of some of its writes.
      const link = join(this.folder('bin'), name);
      symlinkSync(program('argocd'), link);
      this.launch(name, link, args, env);
    };
    launchPart('argocd-repo-server', [
      '--address=127.0.0.1',
      `--port=${repoPort}`,
      '--metrics-address=127.0.0.1',
      `--metrics-port=${repoMetricsPort}`,
      '--disable-tls',
      redisFlag,
    ]);
    await this.untilHealthy('the repo server', repoMetricsPort);
    launchPart('argocd-application-controller', [
      `--kubeconfig=${kubeconfig}`,
      `--namespace=${ARGO_NAMESPACE}`,
      `--repo-server=127.0.0.1:${repoPort}`,
      '--repo-server-plaintext',
      // Nothing here writes to Git, but the default address is a name that would be looked up.
      `--commit-server=127.0.0.1:${unusedPort}`,
      `--metrics-port=${metricsPort}`,
      redisFlag,
    ]);
    await this.untilHealthy('the application controller', metricsPort);
  }

  private launch(name: string, command: string, args: string[], env: NodeJS.ProcessEnv): void {
    const log = openSync(this.controlPlane.path(`${name}.log`), 'a');
    const child = launch(command, args, { cwd: env.HOME, env, stdio: ['ignore', log, log] });
    this.processes.set(name, child);
    closeSync(log);
  }

  private async untilHealthy(what: string, port: number | undefined): Promise<void> {
    const isHealthy = async (): Promise<boolean> => {
      this.checkRunning();
      const response = await fetch(`http://127.0.0.1:${port}/healthz`).catch(() => undefined);
      return response?.ok === true;
    };
    await until(what, isHealthy, 90_000);
  }
}
