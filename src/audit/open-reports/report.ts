/** The resources Report and ClusterReport of openreports.io, as far as the guard fills them. */
import { resourcePath } from '../../kube/requests';
import { GUARD, OWN_LABELS } from '../../model/names';
import { shortDigest } from '../../util/text';
import { SECOND } from '../../util/time';

const API_VERSION = 'openreports.io/v1alpha1';
const OUTCOMES = ['pass', 'fail', 'warn', 'error', 'skip'] as const;
/** With the bounds on a result's text, this keeps a report within what etcd takes. */
export const MAX_RESULTS = 100;

/** Says what a report was made from, so that it need not be read to know that it is current. */
export const DIGEST = 'release-guard.io/digest';
const OMITTED = 'release-guard.io/omitted-results';

export interface Result {
  source: string;
  category: string;
  policy: string;
  rule: string;
  result: (typeof OUTCOMES)[number];
  severity: 'high' | 'medium' | 'low' | 'info';
  message: string;
  timestamp: { seconds: number; nanos: number };
  resources: { apiVersion?: string; kind: string; namespace?: string; name: string }[];
  properties: Record<string, string>;
}

/** What one report should hold. */
export interface Draft {
  digest: string;
  /** How many results did not fit. */
  omitted: number;
  /** Asked for only if the report must be written, since it can cost requests. */
  results(): Promise<Result[]>;
}

/** By namespace. The empty one stands for the ClusterReport. */
export type Drafts = Map<string, Draft>;

export function digestOf(value: unknown): string {
  return shortDigest(JSON.stringify(value), 16);
}

export function timestampOf(time: number): Result['timestamp'] {
  return { seconds: Math.floor(time / SECOND), nanos: 0 };
}

export const ALL_REPORTS = ['reports', 'clusterreports'].map((plural) =>
  resourcePath(API_VERSION, plural),
);

export function reportPath(namespace: string, name?: string): string {
  return resourcePath(API_VERSION, namespace ? 'reports' : 'clusterreports', namespace, name);
}

function summaryOf(results: Result[]): Record<string, number> {
  const count = (outcome: string): number =>
    results.filter(({ result }) => result === outcome).length;
  return Object.fromEntries(OUTCOMES.map((outcome) => [outcome, count(outcome)]));
}

export async function reportOf(
  draft: Draft,
  address: { namespace: string; name: string; resourceVersion: string | undefined },
): Promise<object> {
  const { namespace, name, resourceVersion } = address;
  const results = await draft.results();
  return {
    apiVersion: API_VERSION,
    kind: namespace ? 'Report' : 'ClusterReport',
    metadata: {
      name,
      resourceVersion,
      labels: { ...OWN_LABELS, 'app.kubernetes.io/managed-by': GUARD },
      annotations: { [DIGEST]: draft.digest, [OMITTED]: String(draft.omitted) },
    },
    source: GUARD,
    configuration: { limits: { maxResults: MAX_RESULTS } },
    summary: summaryOf(results),
    results,
  };
}
