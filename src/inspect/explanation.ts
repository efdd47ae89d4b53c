import type { AuditEntry } from '../audit/entry';
import { managersOf } from '../model/managed-fields';
import type { KubeObject, ObjectRef } from '../model/objects';
import { formatTime } from '../util/time';
import { trackersOf } from '../sources/tracking';
import { ownerOf } from '../sources/helm/marks';
import { activeOverride } from '../rules/override';
import { type FullKnowledge, judgeDeleteBy } from './simulator';

/** What `release-guard explain -o json` prints, with the past decisions beside it. */
export interface Explanation {
  object: ObjectRef & { uid: string | undefined };
  owner: string | null;
  /** Whether the owner has tried to delete it, so that its marks no longer protect it. */
  surrendered: boolean;
  trackers: string[];
  holders: string[];
  dropping: string[];
  finalizers: { name: string; managers: string[] }[];
  override: { until: string; reason: string | undefined } | null;
  /** `by` is null for a direct delete. */
  deletes: ({ by: string | null } & Pick<AuditEntry, 'verdict' | 'rule' | 'code' | 'message'>)[];
}

export function explainObject(
  knowledge: FullKnowledge,
  ref: ObjectRef,
  object: KubeObject,
  now: number,
): Explanation {
  const { metadata } = object;
  const { holders, droppers, surrenderedBy } = knowledge.ledger.claims(ref, object, now);
  const owner = ownerOf(metadata);
  const dropping = [...new Set(droppers.map((dropper) => dropper.release))];
  const override = activeOverride(metadata, now);
  return {
    object: { ...ref, uid: metadata.uid },
    owner: owner ?? null,
    surrendered: owner !== undefined && owner === surrenderedBy && !holders.includes(owner),
    trackers: trackersOf(metadata, ref),
    holders,
    dropping,
    finalizers: (metadata.finalizers ?? []).map((name) => ({
      name,
      managers: managersOf(metadata, { section: 'finalizers', key: name }),
    })),
    override: override ? { until: formatTime(override.until), reason: override.reason } : null,
    deletes: [...new Set([owner, ...holders, ...dropping].filter(Boolean)), undefined].map(
      (release) => {
        const { verdict, rule, code, message } = judgeDeleteBy(
          knowledge,
          release,
          ref,
          object,
          now,
        );
        return { by: release ?? null, verdict, rule, code, message };
      },
    ),
  };
}
