import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { APPLICATIONS, ARGO_NAMESPACE } from '../../sandbox/argo-cd';
import { run, succeeded } from '../../sandbox/processes';
import { program } from '../../sandbox/programs';
import { manifestOf } from './objects';
import { newStage } from './stage';

const REFRESH = 'argocd.argoproj.io/refresh';
const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const PATIENCE = 90_000;
/** Many scenarios poll at once, and Argo CD needs the processor more. */
const POLL_INTERVAL = 250;
const POLLS_PER_NUDGE = 40;

/** A Git repository on disk, which the repo server reads through a file:// URL. */
class Repository {
  head = '';

  constructor(plane) {
    this.directory = mkdtempSync(plane.path('git-'));
    this.env = { ...plane.environment(), GIT_CONFIG_NOSYSTEM: '1' };
  }

  async git(...args) {
    const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
    const options = { cwd: this.directory, env: this.env };
    const { stdout } = await succeeded(run(program('git'), [...author, ...args], options));
    return stdout.trim();
  }

  /** Each folder becomes a chart with these objects. */
  async commit(folders = {}) {
    for (const [name, objects] of Object.entries(folders)) {
      const chart = join(this.directory, name);
      mkdirSync(join(chart, 'templates'), { recursive: true });
      writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: app\nversion: 1.0.0\n');
      writeFileSync(join(chart, 'templates', 'objects.yaml'), manifestOf(objects));
    }
    if (!this.head) await this.git('init', '--initial-branch=main');
    await this.git('add', '.');
    await this.git('commit', '--allow-empty', '--message=Change');
    this.head = await this.git('rev-parse', 'HEAD');
  }
}

/** An Application that deploys one folder of the stage's repository. */
class Application {
  constructor(stage, folder, { automated, namespace = stage.ns, helm } = {}) {
    this.stage = stage;
    this.folder = folder;
    this.name = `${stage.ns}-${folder}`;
    this.path = `${APPLICATIONS}/${this.name}`;
    const repoURL = `file://${stage.repository.directory}`;
    this.manifest = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'Application',
      metadata: { name: this.name, namespace: ARGO_NAMESPACE, finalizers: [CASCADE] },
      spec: {
        project: 'default',
        source: { repoURL, path: folder, targetRevision: 'main', ...(helm && { helm }) },
        destination: { server: stage.server, namespace },
        ...(automated && { syncPolicy: { automated: { prune: true } } }),
      },
    };
  }

  async create() {
    await this.stage.plane.must('POST', APPLICATIONS, this.manifest);
    return this;
  }

  patch(body) {
    return this.stage.plane.must('PATCH', this.path, body);
  }

  /** Argo CD can overlook a request that comes beside its own write. Any change makes it look. */
  nudge() {
    const annotations = { 'example.com/nudged-at': String(Date.now()) };
    return this.stage.plane.call('PATCH', this.path, { metadata: { annotations } });
  }

  /** Polls until `check` gives something truthy. It gets an empty object if there is none. */
  async until(what, check) {
    let application;
    let polls = 0;
    for (const deadline = Date.now() + PATIENCE; Date.now() < deadline;) {
      this.stage.argo.checkRunning();
      application = (await this.stage.get(this.path)) ?? {};
      const value = await check(application);
      if (value) return value;
      if (++polls % POLLS_PER_NUDGE === 0) await this.nudge();
      await sleep(POLL_INTERVAL);
    }
    const status = JSON.stringify(application.status);
    throw new Error(`gave up waiting for ${this.name} to ${what}. Its status is ${status}`);
  }

  /** Makes Argo CD compare Git with the cluster now, and returns the status. */
  async refresh() {
    await this.patch({ metadata: { annotations: { [REFRESH]: 'normal' } } });
    return this.until('refresh', ({ metadata, status }) => {
      const isAtHead = status?.sync?.revision === this.stage.repository.head;
      return !metadata.annotations?.[REFRESH] && isAtHead && status;
    });
  }

  /** Does what `argocd app sync --prune` does, and returns the phase that it ends in. */
  async sync(...syncOptions) {
    await this.patch({
      operation: { sync: { prune: true, revision: this.stage.repository.head, syncOptions } },
      status: { operationState: null },
    });
    const { phase, message, syncResult } = await this.until(
      'finish its sync',
      ({ operation, status }) => {
        return !operation && status?.operationState?.finishedAt && status.operationState;
      },
    );
    // The cause of a hook's failure is only in its own result.
    const results = syncResult?.resources ?? [];
    this.message = [message, ...results.map((result) => result.message)].join('\n');
    await this.refresh();
    return phase;
  }

  /** Commits these objects as all that the Application has, and syncs. */
  async push(objects, ...syncOptions) {
    await this.stage.repository.commit({ [this.folder]: objects });
    return this.sync(...syncOptions);
  }

  /** Throws unless the Application comes to rest, Synced and Healthy, at the latest commit. */
  async settle() {
    await this.until('be Synced and Healthy', ({ operation, status }) => {
      const isSynced = status?.sync?.status === 'Synced';
      const isAtHead = status?.sync?.revision === this.stage.repository.head;
      return !operation && isSynced && isAtHead && status.health?.status === 'Healthy';
    });
  }

  /** Deletes the Application and its objects. Returns 'gone' or 'stuck'. */
  async delete() {
    await this.stage.plane.must('DELETE', this.path);
    return this.until('go or get stuck', ({ metadata, status }) => {
      if (!metadata) return 'gone';
      const error = status?.conditions?.find(({ type }) => type === 'DeletionError');
      this.message = error?.message;
      // Argo CD tries again after any error, but only a refusal lasts.
      return /may not prune/.test(this.message) && 'stuck';
    });
  }

  /** Deletes the Application and leaves its objects. */
  async abandon() {
    await this.patch({ metadata: { finalizers: null } });
    await this.delete();
  }
}

/** A stage with a Git repository, and Applications that deploy from it. */
export async function newArgoStage(cluster, { major, remote } = {}) {
  const { argo, plane } = cluster;
  const stage = Object.assign(await newStage(cluster, major), {
    argo,
    server: remote ? argo.remoteServer : argo.localServer,
    repository: new Repository(plane),
    application: (folder, options) => new Application(stage, folder, options),

    /** Creates an Application with these objects, and syncs it. */
    async deploy(folder, objects, options) {
      await stage.repository.commit({ [folder]: objects });
      const application = await stage.application(folder, options).create();
      if (!options?.automated && (await application.sync()) !== 'Succeeded') {
        throw new Error(`the first sync of ${application.name} failed: ${application.message}`);
      }
      await application.settle();
      return application;
    },
  });
  return stage;
}
