/** Wires the server together for `serve` and `dev`, starts it and shuts it down. */
import { once, setMaxListeners } from 'node:events';
import { RunRecorder } from '../audit/runs/recorder';
import { type Audit, setUpAudit } from '../audit/setup';
import { bytesOf } from '../kube/volumes';
import { isWaiting } from '../model/grace';
import { LedgerFeed } from '../sources/feed';
import { PastReader } from '../sources/helm/watch/past-reader';
import { countLedgerFindings, ledgerFindings } from '../sources/ledger-findings';
import { ServedTypes } from '../sources/served-types';
import { emptySources } from '../sources/sources';
import { Surveyor } from '../sources/surveyor';
import { Volumes } from '../sources/volumes';
import type { GuardLog } from '../util/log';
import { availableMemory, frugally, keepNextTickFast, memory } from '../util/memory';
import { formatTime, sleep } from '../util/time';
import { GraceHooks } from './grace/hooks';
import { Keeper } from './grace/keeper';
import { Guard } from './guard';
import { HookKeeper } from './hooks/keeper';
import { healthServer } from './http/health';
import { admissionApp } from './http/routes';
import { close, listen, WebhookServer } from './http/webhook-server';
import { createLog } from './log';
import { Notebook } from './notebook';
import { admitRecord } from './records/hook';
import { allowed } from './response';
import type { ServerSettings } from './settings';
import { expiryOf } from './tls/certificates';

/** Where a replica is in its life. It shuts down in two steps, `draining` and then `stopping`. */
interface Lifecycle {
  /** Aborts when the replica is asked to end. It turns unready, but still answers. */
  draining: AbortController;
  /** Aborts after the last answer, and ends the background loops. */
  stopping: AbortController;
  unreadyBecause: string | undefined;
  certificateExpiry: number | undefined;
}

interface Replica {
  settings: ServerSettings;
  lifecycle: Lifecycle;
  log: GuardLog;
  feed: LedgerFeed;
  servedTypes: ServedTypes;
  notebook: Notebook;
  volumes: Volumes;
  keeper: Keeper;
  hooks: HookKeeper;
  audit: Audit;
  runs: RunRecorder;
  webhook: WebhookServer;
}

function beginLifecycle(): Lifecycle {
  const draining = new AbortController();
  const stopping = new AbortController();
  // Every background loop listens to this signal, so many listeners are no sign of a leak.
  setMaxListeners(0, stopping.signal);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) {
    process.on(signal, () => draining.abort());
  }
  return {
    draining,
    stopping,
    unreadyBecause: 'waiting for the certificate and the release records',
    certificateExpiry: undefined,
  };
}

function assemble(settings: ServerSettings, lifecycle: Lifecycle): Replica {
  const { api, policy, namespace: guardNamespace } = settings;
  const log = createLog(settings.logLevel);

  const sources = emptySources(policy, api.server, memory.limit);
  const { ledger, tools, releases } = sources;
  const servedTypes = new ServedTypes(api, ledger, log);
  const background = api.background ?? api;
  const volumes = new Volumes(background, log);
  const feedSettings = {
    guardNamespace,
    recordOwners: policy.recordOwners,
    onLoaded: () => servedTypes.expire(),
    onRestore: () => volumes.reload(),
  };
  const feed = new LedgerFeed(api, sources, feedSettings, log);
  const notebook = new Notebook(api, ledger, guardNamespace);

  const runs = new RunRecorder(background, settings, log);
  const audit = setUpAudit({
    onStoring: (failure) => runs.noteStoring(failure),
    api: background,
    guardNamespace,
    options: settings,
    policy,
    log,
    ledgerFindings: () => ledgerFindings(sources, Date.now()),
    readings: {
      releases: () => releases.count,
      ledgerSilence: () => Date.now() - feed.heardAt,
      isBarrierFailing: () => feed.isBarrierFailing,
      ledgerFullness: () => sources.room.fullness,
      findings: () => countLedgerFindings(sources, Date.now()),
      certificateExpiry: () => lifecycle.certificateExpiry,
      retainedSizes: () =>
        volumes
          .graced()
          .filter(isWaiting)
          .map(({ volume }) => bytesOf(volume)),
    },
  });

  const common = { policy, tools, guardNamespace, ledger, feed, servedTypes, volumes, log };
  const guard = new Guard({
    ...common,
    now: Date.now,
    pastReader: new PastReader(api, releases),
    surveyor: new Surveyor(api, servedTypes, policy.protect),
    notebook,
    trail: audit.trail,
    store: audit.store,
  });
  const grace = new GraceHooks({ ...common, api, guard, events: audit.events });
  const keeper = new Keeper({ ...common, api: background, guard });
  const recordParts = { ...common, api, guard, releases, notebook };
  const hooks = new HookKeeper({
    api,
    namespace: guardNamespace,
    registeredOnly: settings.registeredOnly ?? false,
    isReady: () => lifecycle.unreadyBecause === undefined,
    log,
  });
  const app = admissionApp({
    handlers: {
      validate: (review, timeout) => guard.admit(review, 'DELETE', timeout),
      mutate: (review, timeout) => guard.admit(review, 'UPDATE', timeout),
      stamp: (review, timeout) => admitRecord(recordParts, review, timeout),
      grace: (review, timeout) => grace.admit(review, timeout),
      probe: ({ uid }) => allowed(uid),
    },
    hooks,
    countUnauthenticated: () => audit.metrics.countUnauthenticated(),
    beforeAnswering: () => log.flush(),
    isDraining: () => lifecycle.draining.signal.aborted,
    observe: (route, status, seconds) => audit.metrics.observeRequest(route, status, seconds),
    log,
  });
  const webhook = new WebhookServer(app, settings.clientAuth);
  return {
    settings,
    lifecycle,
    log,
    feed,
    servedTypes,
    notebook,
    volumes,
    keeper,
    hooks,
    audit,
    runs,
    webhook,
  };
}

/** Resolves when the first certificate is in use. Later ones replace it as they come. */
async function loadCertificates({ settings, lifecycle, log, webhook }: Replica): Promise<void> {
  await settings.certificates(
    (pair) => {
      webhook.useCertificate(pair);
      const expiry = expiryOf(pair.cert);
      lifecycle.certificateExpiry = expiry;
      log.info({ expires: formatTime(expiry) }, 'loaded the serving certificate');
    },
    log,
    lifecycle.stopping.signal,
  );
}

/** Makes the replica ready, unless it is asked to end first. */
async function start(replica: Replica, healthPort: number): Promise<void> {
  const { settings, lifecycle, log, feed } = replica;
  const draining = lifecycle.draining.signal;
  const stopping = lifecycle.stopping.signal;

  // It is not waited for, since a guard that may not list volumes must still start.
  void replica.volumes.run(stopping);
  // The port opens only after the first load, because an empty ledger would let everything through.
  await frugally(() =>
    Promise.all([feed.start(stopping), loadCertificates(replica), replica.hooks.start(stopping)]),
  );
  if (draining.aborted) return;
  const port = await listen(replica.webhook.server, settings.port, settings.host);
  await settings.onListening?.(port, draining);
  if (draining.aborted) return;
  lifecycle.unreadyBecause = undefined;
  log.info({ port, healthPort }, 'ready');

  replica.hooks.wake();
  replica.audit.start(stopping);
  replica.runs.start(draining);
  void replica.servedTypes.run(stopping);
  void replica.keeper.run(draining);
  void replica.notebook.keepTidy(feed, log, stopping);
}

async function shutDown({
  settings,
  lifecycle,
  log,
  webhook,
  audit,
  runs,
}: Replica): Promise<void> {
  const wasReady = lifecycle.unreadyBecause === undefined;
  lifecycle.unreadyBecause = 'shutting down';
  lifecycle.draining.abort();
  log.info({}, 'shutting down');
  await settings.onStopping?.();
  // The API server goes on calling until it learns that this replica is unready.
  if (wasReady) await sleep(settings.shutdownDelay);
  await close(webhook.server);
  lifecycle.stopping.abort();
  await Promise.all([audit.flush(), runs.finish()]);
}

/** Runs until SIGTERM, SIGINT or SIGHUP. */
export async function runServer(settings: ServerSettings): Promise<void> {
  keepNextTickFast();
  memory.limit = settings.memoryLimit ?? availableMemory();
  const lifecycle = beginLifecycle();
  const signalled = once(lifecycle.draining.signal, 'abort');
  const replica = assemble(settings, lifecycle);

  const health = healthServer({
    unreadyBecause: () => lifecycle.unreadyBecause,
    metrics: replica.audit.metrics.registry,
  });
  const healthPort = await listen(health, settings.healthPort, settings.host);
  replica.log.info({ healthPort, mode: settings.policy.mode }, 'starting');

  try {
    // A start may wait for the cluster without end, so a signal must be able to cut it short.
    await Promise.race([start(replica, healthPort), signalled]);
    await signalled;
  } finally {
    await shutDown(replica);
    await close(health);
  }
}
