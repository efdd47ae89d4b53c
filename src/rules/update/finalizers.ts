/**
 * A finalizer is restored when it was lost by accident.
 *
 * One that came from a manifest belongs to whoever deploys that manifest now, and one that a
 * controller set belongs to that controller. Controllers rightly remove finalizers from live
 * objects with every verb. So only a rebuild, or a general client touching another's finalizer,
 * counts as an accident. Where a person plainly means to remove one, the policy decides.
 */
import type { Allow, Freshness, Refuse } from '../../model/decision';
import { blockedFinalizers } from '../../model/facts';
import type { MetadataField } from '../../model/managed-fields';
import type { BlockedRemoval } from '../../model/notes';
import { describeObject } from '../../model/objects';
import { describeParties } from '../../model/party';
import { summarise } from '../../util/text';
import { setOverrideCommand } from '../override';
import { isDeliberate, leftItsManifest, likelyWriterManages } from './intent';
import { isStrangersApply } from './ownership';
import { type Write, writerManages } from './write';

/**
 * What becomes of a finalizer's removal. `undo` restores what was removed on purpose, and `report`
 * allows the removal and adds it to the audit trail.
 */
type Fate = 'restore' | 'undo' | 'refuse' | 'report' | 'allow';

/** By the policy's `finalizerRemoval`. */
const FATE_BY_POLICY = { deny: 'refuse', restore: 'undo', allow: 'report' } as const;

export interface FinalizerJudgement {
  restore: MetadataField[];
  /** What must hold, and be noted, for the restore. */
  freshness: Freshness;
  notes: BlockedRemoval[];
  removal: Allow | Refuse | undefined;
}

function fateInRebuild(write: Write, field: MetadataField): Fate {
  if (write.policy.neverRestore(field.key)) return 'allow';
  const isOwn = writerManages(write, field);
  if (write.isTerminating) {
    // A wrong restore on a terminating object would block its deletion for good.
    const isSurelyAnothers = write.writer !== undefined && !isOwn;
    return isSurelyAnothers ? 'restore' : 'allow';
  }
  const isControllersOwn = isOwn ? !write.byGeneralClient : likelyWriterManages(write, field);
  return isControllersOwn ? 'allow' : 'restore';
}

function fateInEdit(write: Write, field: MetadataField, isMeant: () => boolean): Fate {
  const { isTerminating, policy } = write;
  if (!write.byGeneralClient) return 'allow';
  const isOwn = writerManages(write, field);
  // A GitOps tool's controllers are general clients, and also finish their own clean-up this way.
  if (isOwn && isTerminating) return 'allow';
  if (isOwn || isTerminating || policy.neverRestore(field.key)) return 'report';
  if (!isMeant()) return 'restore';
  if (write.facts.holders.length === 0) return 'report';
  return FATE_BY_POLICY[policy.finalizerRemoval(write.request)];
}

function fateOf(write: Write, field: MetadataField, isMeant: () => boolean): Fate {
  if (isStrangersApply(write) && !write.policy.neverRestore(field.key)) return 'restore';
  const usual = write.isRebuild ? fateInRebuild(write, field) : fateInEdit(write, field, isMeant);
  return usual !== 'allow' && leftItsManifest(write, field) ? 'report' : usual;
}

function removedByFate(write: Write): Record<Fate, string[]> {
  // Telling may take a comparison of the whole objects, so it is done only when needed, and once.
  let deliberate: boolean | undefined;
  const isMeant = (): boolean => {
    deliberate ??= isDeliberate(write);
    return deliberate;
  };
  const removed: Record<Fate, string[]> = {
    restore: [],
    undo: [],
    refuse: [],
    report: [],
    allow: [],
  };
  const kept = new Set(write.after.finalizers);
  for (const key of new Set(write.before.finalizers)) {
    if (!kept.has(key)) removed[fateOf(write, { section: 'finalizers', key }, isMeant)].push(key);
  }
  return removed;
}

function describeRemoval({ request }: Write, finalizers: string[]): string {
  return `finalizer ${summarise(finalizers)} from ${describeObject(request.ref)}`;
}

function noteBlocked({ request, facts, before, now }: Write, blocked: string[]): BlockedRemoval[] {
  if (!before.uid || blocked.length === 0) return [];
  const { ref, user } = request;
  // A user has one note for each object, so the new one takes over what the last one said.
  const finalizers = [...new Set([...blockedFinalizers(facts, user, now), ...blocked])];
  return [{ kind: 'blocked-removal', uid: before.uid, object: ref, user, finalizers, at: now }];
}

function reportRemoval(write: Write, finalizers: string[]): Allow {
  const { facts, writer = 'a write' } = write;
  return {
    action: 'allow',
    notice: 'stored',
    rule: 'finalizer-removal',
    message: `${writer} removed ${describeRemoval(write, finalizers)}`,
    owner: facts.owner,
    // A hold that has just begun would turn this into a refusal.
    freshness: facts.holders.length > 0 || write.isTerminating ? 'any' : 'fresh',
  };
}

function refuseRemoval(write: Write, finalizers: string[]): Refuse {
  const holders = describeParties(write.facts.holders);
  const why = `another controller set it, and ${holders} holds the object`;
  return {
    action: 'refuse',
    code: 403,
    rule: 'finalizer-removal',
    message: `${write.writer} may not remove ${describeRemoval(write, finalizers)}: ${why}`,
    advice: 'Let its controller remove it',
    command: setOverrideCommand(write.request.ref, write.now),
    owner: write.facts.owner,
    freshness: 'fresh',
    notes: noteBlocked(write, finalizers),
  };
}

function removalOf(write: Write, removed: Record<Fate, string[]>): Allow | Refuse | undefined {
  if (removed.refuse.length > 0) return refuseRemoval(write, removed.refuse);
  return removed.report.length > 0 ? reportRemoval(write, removed.report) : undefined;
}

export function judgeFinalizers(write: Write): FinalizerJudgement {
  const removed = removedByFate(write);
  const restored = [...removed.restore, ...removed.undo];
  // The operation that takes a finalizer out of its manifest may have begun a moment ago.
  const mayBeRetired = restored.some((key) => write.facts.manifestFinalizers.includes(key));
  return {
    restore: restored.map((key) => ({ section: 'finalizers', key })),
    freshness: mayBeRetired ? 'fresh' : 'any',
    notes: noteBlocked(write, removed.undo),
    removal: removalOf(write, removed),
  };
}
