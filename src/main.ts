import { once, setMaxListeners } from 'node:events';
import { setFlagsFromString } from 'node:v8';
import { Guard } from './webhook/guard';
import { stampRecord } from './webhook/stamp-route';
import { createLog } from './audit/sinks/log';
import { Metrics } from './audit/sinks/metrics';
import { Trail } from './audit/trail';
import { runCli } from './cli/program';
import type { ServerSettings } from './cli/server-settings';
import { formatTime, sleep } from './util/time';
import { LedgerFeed } from './sources/feed';
import { ServedTypes } from './sources/served-types';
import { emptySources } from './sources/sources';
import { Notebook } from './webhook/notebook';
import { countLedgerFindings } from './inspect/ledger-findings';
import { healthServer } from './webhook/server/health';
import { close, listen } from './webhook/server/listen';
import { admissionApp } from './webhook/server/routes';
import { WebhookServer } from './webhook/server/webhook-server';
import { expiryOf } from './webhook/tls/certificates';

/** Runs until SIGTERM or SIGINT. */
async function runServer(settings: ServerSettings): Promise<void> {
  // V8 would grow its young generation to 32 MiB or more during the first load, and keep it. Requests leave little alive.
  setFlagsFromString('--semi-space-growth-factor=1');
  const { api, policy, namespace: guardNamespace } = settings;
  const log = createLog(settings.logLevel);
  const draining = new AbortController();
  const stopping = new AbortController();
  // Every background loop listens to it, which is no leak.
  setMaxListeners(0, stopping.signal);
  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => draining.abort());
  const signalled = once(draining.signal, 'abort');

  const sources = emptySources(policy);
  const { ledger, releases } = sources;
  const servedTypes = new ServedTypes(api, ledger, log);
  const notebook = new Notebook(api, ledger, guardNamespace);
  const feed = new LedgerFeed(
    api,
    sources,
    { guardNamespace, recordOwners: policy.recordOwners },
    log,
  );
  let certificateExpiry: number | undefined;
  const metrics = new Metrics({
    releases: () => releases.count,
    ledgerSilence: () => Date.now() - feed.heardAt,
    findings: () => countLedgerFindings(sources, Date.now()),
    certificateExpiry: () => certificateExpiry,
    auditBacklog: (): number => trail.backlog,
  });
  const trail = new Trail(api, guardNamespace, settings, metrics, log);
  const guard = new Guard({
    policy,
    guardNamespace,
    ledger,
    feed,
    log,
    now: Date.now,
    servedTypes,
    notebook,
    trail,
  });

  const webhook = new WebhookServer(
    admissionApp({
      handlers: {
        validate: (review) => guard.admit(review, 'DELETE'),
        mutate: (review) => guard.admit(review, 'UPDATE'),
        stamp: (review) => stampRecord(review, Date.now()),
      },
      beforeAnswering: () => log.flush(),
      isDraining: () => draining.signal.aborted,
      observe: (route, status, seconds) => metrics.observeRequest(route, status, seconds),
      log,
    }),
    settings.clientAuth,
  );

  let unreadyBecause: string | undefined = 'waiting for the certificate and the release records';
  const health = healthServer({ unreadyBecause: () => unreadyBecause, metrics: metrics.registry });
  const healthPort = await listen(health, settings.healthPort, settings.host);
  log.info({ healthPort, mode: policy.mode }, 'starting');

  async function start(): Promise<void> {
    await Promise.all([
      feed.start(stopping.signal),
      settings.certificates(
        (pair) => {
          webhook.useCertificate(pair);
          certificateExpiry = expiryOf(pair.cert);
          log.info({ expires: formatTime(certificateExpiry) }, 'loaded the serving certificate');
        },
        log,
        stopping.signal,
      ),
    ]);
    if (draining.signal.aborted) return;
    // Not before: an empty ledger would let everything through.
    const port = await listen(webhook.server, settings.port, settings.host);
    await settings.onListening?.(port, draining.signal);
    if (draining.signal.aborted) return;
    unreadyBecause = undefined;
    log.info({ port, healthPort }, 'ready');
    trail.startRetention(stopping.signal);
    void servedTypes.run(stopping.signal);
    void notebook.keepTidy(feed, log, stopping.signal);
  }

  try {
    await Promise.race([start().then(() => signalled), signalled]);
  } finally {
    const wasReady = !unreadyBecause;
    unreadyBecause = 'shutting down';
    draining.abort();
    log.info({}, 'shutting down');
    await settings.onStopping?.();
    // The API server goes on calling until it learns that this replica is unready.
    if (wasReady) await sleep(settings.shutdownDelay);
    await close(webhook.server);
    stopping.abort();
    await trail.flush();
    await close(health);
  }
}

void runCli(process.argv, runServer);
