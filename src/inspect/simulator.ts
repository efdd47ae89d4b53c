/** Asks the server's own rules about a delete that has not happened. */
import { evaluate, type Knowledge } from '../webhook/guard';
import type { AuditEntry } from '../audit/entry';
import type { KubeObject, ObjectRef } from '../model/objects';
import type { Dropper } from '../model/claims';
import type { ReleaseId } from '../sources/helm/marks';
import type { Ledger } from '../ledger/ledger';

/** No stamp bears this name, and no exemption. */
export const IMAGINARY_USER = 'release-guard:what-if';

export type FullKnowledge = Knowledge & { ledger: Ledger };

export function judgeDelete(
  knowledge: Knowledge,
  ref: ObjectRef,
  oldObject: KubeObject,
  now: number,
): AuditEntry {
  const request = {
    operation: 'DELETE' as const,
    id: '',
    ref,
    version: '',
    user: IMAGINARY_USER,
    groups: [],
    dryRun: true,
    fieldManager: undefined,
    oldObject,
  };
  const [outcome] = evaluate(knowledge, request, now);
  if (!outcome) throw new Error('a DELETE always has a decision');
  return outcome.entry;
}

/** The verdict if that release pruned the object now; with no release, if someone deleted it directly. */
export function judgeDeleteBy(
  knowledge: FullKnowledge,
  release: ReleaseId | undefined,
  ref: ObjectRef,
  object: KubeObject,
  now: number,
): AuditEntry {
  const { ledger } = knowledge;
  const claims = ledger.claims(ref, object, now);
  const droppers: Dropper[] =
    release === undefined
      ? []
      : [
          {
            release,
            user: undefined,
            writtenAt: now,
            phase: 'in-flight',
            forHook: false,
            undoingSince: undefined,
            ownTrackers: ledger.trackersFromCharts(ref, release),
          },
        ];
  const imagined = {
    ...claims,
    droppers,
    holders: claims.holders.filter((holder) => holder !== release),
  };
  return judgeDelete({ ...knowledge, ledger: { claims: () => imagined } }, ref, object, now);
}
