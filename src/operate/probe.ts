/**
 * A probe is a dry run that the guard answers in a way that nothing else does. It proves that
 * requests arrive, and it changes nothing.
 */
import { policyPath } from '../inspect/cluster-view';
import type { Api } from '../kube/api';
import { mergePatch, resourcePath } from '../kube/requests';
import { PROBE_ANSWER, STAMP, UNGUARDED_UNTIL } from '../model/names';

/** Resolves to whether the guard answered. */
export type Probe = (api: Api, guardNamespace: string) => Promise<boolean>;

const DRY_RUN = { dryRun: 'All' };

interface DryRunOptions {
  query: typeof DRY_RUN;
  onWarning: (warning: string) => void;
}

async function isAnswered(send: (options: DryRunOptions) => Promise<unknown>): Promise<boolean> {
  const warnings: string[] = [];
  await send({ query: DRY_RUN, onWarning: (warning) => warnings.push(warning) });
  return warnings.includes(PROBE_ANSWER);
}

function probeDelete(api: Api, namespace: string): Promise<boolean> {
  return isAnswered((options) => api.call('DELETE', policyPath(namespace), options));
}

function probeUpdate(api: Api, namespace: string): Promise<boolean> {
  const patch = { metadata: { annotations: { [UNGUARDED_UNTIL]: 'probe' } } };
  return isAnswered((options) => mergePatch(api, policyPath(namespace), patch, options));
}

/** The guard stamps a new release record, so here the stamp is its answer. */
async function probeStamp(api: Api, namespace: string): Promise<boolean> {
  const metadata = {
    name: 'sh.helm.release.v1.release-guard-probe.v1',
    labels: { owner: 'helm', status: 'pending-install' },
  };
  const path = resourcePath('v1', 'configmaps', namespace);
  const record = await api.call('POST', path, { query: DRY_RUN, body: { metadata } });
  return record.metadata.annotations?.[STAMP] !== undefined;
}

export const PROBES = {
  '/validate': probeDelete,
  '/mutate': probeUpdate,
  '/stamp': probeStamp,
} satisfies Record<string, Probe>;

export type Route = keyof typeof PROBES;
