/**
 * A probe is a dry run that the guard answers in a way that nothing else does. It proves that
 * requests arrive, and it changes nothing.
 */
import { policyPath } from './cluster-view';
import type { Api } from '../../kube/api';
import { isRefusal } from '../../kube/common-metadata';
import { ignoring, mergePatch, resourcePath } from '../../kube/requests';
import { BARRIER_NAME, PROBE_ANSWER, STAMP, UNGUARDED_UNTIL } from '../../model/names';
import type { Driver } from '../../sources/helm/format/record';
import { TRY_WRITES, WRITE_FAILED, WRITES_TRIED } from '../../server/probe-answer';

/** Resolves to whether the guard answered. */
export type Probe = (api: Api, guardNamespace: string) => Promise<boolean>;

const DRY_RUN = { dryRun: 'All' };

interface DryRunOptions {
  query: typeof DRY_RUN;
  onWarning: (warning: string) => void;
}

/** Another policy may refuse the dry run after the guard has answered. The answer still counts. */
async function warningsOf(send: (options: DryRunOptions) => Promise<unknown>): Promise<string[]> {
  const warnings: string[] = [];
  try {
    await send({ query: DRY_RUN, onWarning: (warning) => warnings.push(warning) });
  } catch (error) {
    if (!warnings.includes(PROBE_ANSWER)) throw error;
  }
  return warnings;
}

/** The hook for updates gets every write that bears an override. */
function dryUpdate(api: Api, namespace: string, override: string): Promise<string[]> {
  const patch = { metadata: { annotations: { [UNGUARDED_UNTIL]: override } } };
  return warningsOf((options) => mergePatch(api, policyPath(namespace), patch, options));
}

async function probeDelete(api: Api, namespace: string): Promise<boolean> {
  const warnings = await warningsOf((options) =>
    api.call('DELETE', policyPath(namespace), options),
  );
  return warnings.includes(PROBE_ANSWER);
}

async function probeUpdate(api: Api, namespace: string): Promise<boolean> {
  return (await dryUpdate(api, namespace, 'probe')).includes(PROBE_ANSWER);
}

/** The record bears the barrier's labels and annotations, which a policy may demand. */
async function isStamped(api: Api, namespace: string, driver: Driver): Promise<boolean> {
  const barrierPath = resourcePath('v1', driver, namespace, BARRIER_NAME);
  const reading = api.call('GET', barrierPath, { metadataOnly: 'object' });
  const { labels, annotations } = (await ignoring([403, 404], reading))?.metadata ?? {};
  const metadata = {
    name: 'sh.helm.release.v1.release-guard-probe.v1',
    labels: { ...labels, owner: 'helm', status: 'pending-install' },
    annotations,
  };
  const path = resourcePath('v1', driver, namespace);
  const record = await api.call('POST', path, { query: DRY_RUN, body: { metadata } });
  return record.metadata.annotations?.[STAMP] !== undefined;
}

/** The guard stamps a new release record of either kind, so here the stamp is its answer. */
async function probeStamp(api: Api, namespace: string): Promise<boolean> {
  try {
    return await isStamped(api, namespace, 'configmaps');
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return isStamped(api, namespace, 'secrets');
  }
}

/**
 * Makes the guard try its own writes, and returns what it says of those that failed. Undefined if
 * it says nothing.
 */
export async function probeWrites(api: Api, namespace: string): Promise<string[] | undefined> {
  const warnings = (await ignoring([404], dryUpdate(api, namespace, TRY_WRITES))) ?? [];
  if (!warnings.includes(WRITES_TRIED)) return undefined;
  const failures = warnings.filter((warning) => warning.startsWith(WRITE_FAILED));
  return failures.map((warning) => warning.slice(WRITE_FAILED.length));
}

export const PROBES = {
  '/validate': probeDelete,
  '/mutate': probeUpdate,
  '/stamp': probeStamp,
} satisfies Record<string, Probe>;

export type Route = keyof typeof PROBES;
