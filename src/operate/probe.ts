/** Dry runs that the guard answers in a way that nothing else does. They prove that requests arrive, and change nothing. */
import { PROBE_ANSWER, STAMP, UNGUARDED_UNTIL } from '../model/names';
import { policyPath } from '../inspect/cluster-view';
import type { Api } from '../kube/api';
import { mergePatch, resourcePath } from '../kube/requests';

export type Probe = (api: Api, guardNamespace: string) => Promise<boolean>;

async function isAnswered(
  send: (options: {
    query: { dryRun: string };
    onWarning: (warning: string) => void;
  }) => Promise<unknown>,
): Promise<boolean> {
  const warnings: string[] = [];
  await send({ query: { dryRun: 'All' }, onWarning: (warning) => warnings.push(warning) });
  return warnings.includes(PROBE_ANSWER);
}

export const PROBES = {
  '/validate': (api, namespace) =>
    isAnswered((options) => api.call('DELETE', policyPath(namespace), options)),
  '/mutate': (api, namespace) =>
    isAnswered((options) =>
      mergePatch(
        api,
        policyPath(namespace),
        { metadata: { annotations: { [UNGUARDED_UNTIL]: 'probe' } } },
        options,
      ),
    ),
  '/stamp': async (api, namespace) => {
    const metadata = {
      name: 'sh.helm.release.v1.release-guard-probe.v1',
      labels: { owner: 'helm', status: 'pending-install' },
    };
    const record = await api.call('POST', resourcePath('v1', 'configmaps', namespace), {
      query: { dryRun: 'All' },
      body: { metadata },
    });
    return record.metadata.annotations?.[STAMP] !== undefined;
  },
} satisfies Record<string, Probe>;
