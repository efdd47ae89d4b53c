/**
 * A finalizer is restored when it was lost by accident. Controllers rightly remove finalizers from
 * live objects with every verb, so only a rebuild, or a general client touching another manager's,
 * counts as one.
 */
import { isDeepStrictEqual } from 'node:util';
import type { MetadataField } from '../../model/managed-fields';
import { describeObject, type KubeObject } from '../../model/objects';
import { describeParties } from '../../model/party';
import { summarise } from '../../util/text';
import type { Allow, Refuse } from '../../model/decision';
import { setOverrideCommand } from '../override';
import { type Write, writerManages } from './write';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** What becomes of a finalizer's removal. `report` allows it and adds it to the audit trail. */
type Fate = 'restore' | 'refuse' | 'report' | 'allow';

/** By the policy's `finalizerRemoval`. */
const FATE_BY_POLICY = { deny: 'refuse', restore: 'restore', allow: 'report' } as const;

/** The object without its finalizers and the bookkeeping that changes along with them. */
function substance(object: KubeObject): object {
  const annotations = { ...object.metadata.annotations, [LAST_APPLIED]: '' };
  return {
    ...object,
    metadata: {
      ...object.metadata,
      annotations,
      finalizers: null,
      managedFields: null,
      resourceVersion: null,
      generation: null,
    },
  };
}

function onlyRemovesFinalizers({ request, before, after }: Write): boolean {
  const kept = after.finalizers ?? [];
  const addsOne = kept.some((finalizer) => !before.finalizers?.includes(finalizer));
  if (addsOne) return false;
  return isDeepStrictEqual(substance(request.stored.object), substance(request.written.object));
}

function fateInRebuild(write: Write, field: MetadataField): Fate {
  if (write.policy.neverRestore(field.key)) return 'allow';
  const isOwn = writerManages(write, field);
  if (write.isTerminating) {
    // A wrong restore on a terminating object would block its deletion for good.
    const isSurelyAnothers = write.writer !== undefined && !isOwn;
    return isSurelyAnothers ? 'restore' : 'allow';
  }
  return isOwn && !write.byGeneralClient ? 'allow' : 'restore';
}

function fateInEdit(write: Write, field: MetadataField, isOnlyChange: () => boolean): Fate {
  const { isTerminating, policy } = write;
  if (!write.byGeneralClient) return 'allow';
  const isOwn = writerManages(write, field);
  // Flux's controllers are general clients, and also finish their own clean-up this way.
  if (isOwn && isTerminating) return 'allow';
  if (isOwn || isTerminating || policy.neverRestore(field.key)) return 'report';
  if (!isOnlyChange()) return 'restore';
  if (!write.claims.holders.length) return 'report';
  return FATE_BY_POLICY[policy.finalizerRemoval];
}

function removedByFate(write: Write): Record<Fate, MetadataField[]> {
  // Comparing whole objects is costly, so it is done only when needed, and once.
  let onlyChange: boolean | undefined;
  const isOnlyChange = (): boolean => {
    onlyChange ??= onlyRemovesFinalizers(write);
    return onlyChange;
  };
  const removed: Record<Fate, MetadataField[]> = { restore: [], refuse: [], report: [], allow: [] };
  const kept = new Set(write.after.finalizers);
  for (const key of new Set(write.before.finalizers)) {
    if (kept.has(key)) continue;
    const field: MetadataField = { section: 'finalizers', key };
    const fate = write.isRebuild
      ? fateInRebuild(write, field)
      : fateInEdit(write, field, isOnlyChange);
    removed[fate].push(field);
  }
  return removed;
}

function describeRemoval({ request }: Write, fields: MetadataField[]): string {
  const names = fields.map((field) => field.key);
  return `finalizer ${summarise(names)} from ${describeObject(request.ref)}`;
}

function reportRemoval(write: Write, fields: MetadataField[]): Allow {
  return {
    action: 'allow',
    notice: 'stored',
    rule: 'finalizer-removal',
    message: `${write.writer} removed ${describeRemoval(write, fields)}`,
    owner: write.claims.owner,
    // A hold that has just begun would turn this into a refusal.
    freshness: write.claims.holders.length > 0 || write.isTerminating ? 'any' : 'fresh',
  };
}

function refuseRemoval(write: Write, fields: MetadataField[]): Refuse {
  const holders = describeParties(write.claims.holders);
  const why = `another controller set it, and ${holders} holds the object`;
  return {
    action: 'refuse',
    code: 403,
    rule: 'finalizer-removal',
    message: `${write.writer} may not remove ${describeRemoval(write, fields)}: ${why}`,
    advice: 'Let its controller remove it',
    command: setOverrideCommand(write.request.ref, write.now),
    owner: write.claims.owner,
    freshness: 'fresh',
  };
}

export function judgeFinalizers(write: Write): {
  restore: MetadataField[];
  removal: Allow | Refuse | undefined;
} {
  const { restore, refuse, report } = removedByFate(write);
  if (refuse.length) return { restore, removal: refuseRemoval(write, refuse) };
  if (report.length) return { restore, removal: reportRemoval(write, report) };
  return { restore, removal: undefined };
}
