/**
 * A finalizer is restored when it was lost by accident. Controllers rightly remove finalizers from live
 * objects with every verb, so only a rebuild, or a general client touching another manager's, counts as one.
 */
import { isDeepStrictEqual } from 'node:util';
import type { MetadataField } from '../common/managed-fields';
import { describeObject, type KubeObject } from '../common/objects';
import { summarise } from '../common/text';
import type { Allow, Refuse } from './decision';
import { overrideCommand } from './override';
import { type Write, writerManages } from './write';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

type Fate = 'restore' | 'refuse' | 'record' | 'allow';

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

function fateOf(write: Write, field: MetadataField, isOnlyChange: () => boolean): Fate {
  const { isRebuild, isTerminating, byGeneralClient, policy } = write;
  const isOwn = writerManages(write, field);
  const isExcepted = policy.neverRestore(field.key);
  if (isRebuild) {
    if (isExcepted) return 'allow';
    // A wrong restore on a terminating object would block its deletion for good.
    if (isTerminating) return write.writer !== undefined && !isOwn ? 'restore' : 'allow';
    return isOwn && !byGeneralClient ? 'allow' : 'restore';
  }
  // Flux's controllers are general clients, and also finish their own clean-up this way.
  if (!byGeneralClient || (isOwn && isTerminating)) return 'allow';
  if (isOwn || isExcepted || isTerminating) return 'record';
  if (!isOnlyChange()) return 'restore';
  if (!write.claims.holders.length) return 'record';
  return ({ deny: 'refuse', restore: 'restore', allow: 'record' } as const)[
    policy.finalizerRemoval
  ];
}

function removal(write: Write, names: string[], refused: boolean): Allow | Refuse {
  const {
    request: { ref },
    claims,
    owner,
    writer,
    now,
  } = write;
  const what = `finalizer ${summarise(names)} from ${describeObject(ref)}`;
  if (!refused)
    return {
      action: 'allow',
      notice: 'recorded',
      rule: 'finalizer-removal',
      message: `${writer} removed ${what}`,
      owner,
    };
  const message = `${writer} may not remove ${what}: another controller set it, and release ${summarise(claims.holders)} holds the object`;
  return {
    action: 'refuse',
    code: 403,
    rule: 'finalizer-removal',
    message,
    advice: 'Let its controller remove it',
    command: overrideCommand(ref, now),
    owner,
  };
}

export function judgeFinalizers(write: Write): {
  restore: MetadataField[];
  removal: Allow | Refuse | undefined;
} {
  const { request, before, after } = write;
  const kept = new Set(after.finalizers);
  let onlyChange: boolean | undefined;
  const isOnlyChange = (): boolean =>
    (onlyChange ??=
      [...kept].every((finalizer) => before.finalizers?.includes(finalizer)) &&
      isDeepStrictEqual(substance(request.oldObject), substance(request.object)));
  const fates: Record<Fate, MetadataField[]> = { restore: [], refuse: [], record: [], allow: [] };
  for (const key of new Set(before.finalizers)) {
    const field: MetadataField = { section: 'finalizers', key };
    if (!kept.has(key)) fates[fateOf(write, field, isOnlyChange)].push(field);
  }
  const deliberate = (fates.refuse.length ? fates.refuse : fates.record).map((field) => field.key);
  return {
    restore: fates.restore,
    removal: deliberate.length ? removal(write, deliberate, fates.refuse.length > 0) : undefined,
  };
}
