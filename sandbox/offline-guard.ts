/** The real TLS server, rules and ledger, fed with records by hand instead of by a cluster. */
import { loadSaved } from '../src/commands/check/saved';
import { policyFrom } from '../src/commands/shared/policy-file';
import type { KubeObject } from '../src/model/objects';
import { Guard, type GuardParts } from '../src/server/guard';
import { PLAIN } from '../src/server/hooks/secrets';
import { admissionApp } from '../src/server/http/routes';
import { close, listen, WebhookServer } from '../src/server/http/webhook-server';
import { stampRecord } from '../src/server/records/hook';
import { allowed, type AdmissionResponse } from '../src/server/response';
import { makeAuthority, makeCertificate } from '../src/server/tls/certificates';
import { emptySources } from '../src/sources/sources';
import { DAY } from '../src/util/time';
import { type Answer, exchange } from './http';

export interface OfflineGuard {
  port: number;
  ca: string;
  /** Replaces what the guard knows, and sets its clock. */
  know(records: KubeObject[], time: number): Promise<void>;
  post(route: string, body: unknown): Promise<Answer<{ response: AdmissionResponse }>>;
  stop(): Promise<void>;
}

export async function startOfflineGuard(settings: object = {}): Promise<OfflineGuard> {
  const policy = policyFrom(settings);
  const ignore = (): void => undefined;
  const log = {
    debug: ignore,
    info: ignore,
    warn: ignore,
    error: (fields: object) => console.error(fields),
  };
  const parts: GuardParts = {
    policy,
    guardNamespace: 'release-guard',
    ...emptySources(policy),
    feed: {
      isLive: true,
      catchUp: () => Promise.resolve(true),
      slowReleases: [],
      testBarriers: () => Promise.resolve([]),
      catchUpGitOps: () => Promise.resolve(true),
    },
    pastReader: { read: () => Promise.resolve() },
    servedTypes: { learnUnknown: () => Promise.resolve() },
    surveyor: { survey: () => Promise.resolve({ objects: [], kinds: [], failure: undefined }) },
    notebook: { write: () => Promise.resolve(), testWrite: () => Promise.resolve() },
    volumes: { hasAnyFor: () => false, graced: () => [] },
    store: { testWrite: () => Promise.resolve() },
    trail: { report: ignore },
    log,
    now: Date.now,
  };
  const guard = new Guard(parts);
  const webhook = new WebhookServer(
    admissionApp({
      handlers: {
        validate: (review, timeout) => guard.admit(review, 'DELETE', timeout),
        mutate: (review, timeout) => guard.admit(review, 'UPDATE', timeout),
        stamp: (review) => stampRecord(review, parts.now()),
        grace: ({ uid }) => allowed(uid),
        probe: ({ uid }) => allowed(uid),
      },
      hooks: {
        accepts: (secret) => secret === PLAIN,
        acceptsOnRereading: () => Promise.resolve(false),
      },
      countUnauthenticated: ignore,
      beforeAnswering: ignore,
      isDraining: () => false,
      observe: ignore,
      log,
    }),
  );
  const authority = await makeAuthority(Date.now(), DAY);
  webhook.useCertificate(await makeCertificate(authority, ['127.0.0.1'], Date.now(), DAY));
  const port = await listen(webhook.server, 0, '127.0.0.1');
  return {
    port,
    ca: authority.cert,
    async know(records, time) {
      const sources = emptySources(policy);
      await loadSaved(sources, records, policy.recordOwners, time);
      Object.assign(parts, { ledger: sources.ledger, now: () => time });
    },
    post: (route, body) =>
      exchange(`https://127.0.0.1:${port}${route}`, { method: 'POST', ca: authority.cert }, body),
    stop: () => close(webhook.server),
  };
}
