import type { ObjectRef } from './objects';
import { shellWord } from '../util/text';
import { type ReleaseId, splitReleaseId } from '../sources/helm/marks';
import type { History } from '../sources/helm/history';

export const LEDGER_FINDINGS = ['contested', 'stuck', 'rollback-loop', 'unreadable'] as const;
export type FindingType =
  (typeof LEDGER_FINDINGS)[number] | 'drift' | 'leftover' | 'unserved-kind' | 'override';

/** What `release-guard scan -o json` prints. */
export interface Finding {
  type: FindingType;
  /** Null when the finding is about a whole release. */
  object: ObjectRef | null;
  /** Releases as `namespace/name`, and GitOps trackers. */
  releases: string[];
  message: string;
  /** A shell command. CHART stands for the user's chart. */
  fix: string;
}

export function concernsNamespace({ object, releases }: Finding, namespace: string): boolean {
  return (
    object?.namespace === namespace ||
    releases.some((release) => release.startsWith(`${namespace}/`))
  );
}

/** Helm is pointed at where the records are, which need not be the release's namespace. */
export function helmCommand(target: History | ReleaseId, verb: string, ...rest: string[]): string {
  const { name, namespace } =
    typeof target === 'string'
      ? splitReleaseId(target)
      : { name: target.name, namespace: target.storageNamespace };
  const driver =
    typeof target !== 'string' && target.driver === 'configmaps' ? ['HELM_DRIVER=configmap'] : [];
  return [...driver, 'helm', verb, shellWord(name), ...rest, '-n', shellWord(namespace)].join(' ');
}
