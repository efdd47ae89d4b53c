/** What a write may lose or change of whose the object is: marks, owner references and keys. */
import type { Allow, Refuse } from '../../model/decision';
import { ownerHolds, surrendersIn } from '../../model/facts';
import {
  entriesManaging,
  isSameField,
  type KeyField,
  type MetadataField,
  valueOf,
} from '../../model/managed-fields';
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../../model/names';
import { describeObject, hasController } from '../../model/objects';
import { describeRelease } from '../../model/party';
import { setOverrideCommand } from '../override';
import { type Write, writerManages } from './write';

export function lostMarks({ request, before, after }: Write): KeyField[] {
  const { owner, ownerFields, toolFields } = request.stored.marks;
  if (!owner) return [];
  const isChanged = (field: KeyField): boolean => valueOf(after, field) !== valueOf(before, field);
  // Half of a new owner is no owner. Completing it would invent a transfer, so both halves go back.
  const lostOwner = request.written.marks.owner ? [] : ownerFields.filter(isChanged);
  return [...lostOwner, ...toolFields.filter(isChanged)];
}

/** Marks that a write drops are restored for as long as the owner holds the object. */
function marksToRestore(write: Write): KeyField[] {
  return write.isOwnerHolding ? lostMarks(write) : [];
}

/**
 * All releases share one field manager, and a server-side apply removes whatever its manager
 * applied before. The owner's own applies always bear its marks. So one that drops them is a
 * stranger's, as Helm 4's `--create-namespace` is, and all that it removes is lost by accident.
 */
export function isStrangersApply({
  request,
  facts,
  before,
  writer,
  isTerminating,
}: Write): boolean {
  if (isTerminating || request.written.marks.owner || !ownerHolds(facts)) return false;
  return request.stored.marks.ownerFields.every((field) =>
    entriesManaging(before, field).some(
      (entry) => entry.operation === 'Apply' && entry.manager === writer,
    ),
  );
}

/**
 * An owner reference is restored after a rebuild, unless the writer set it or the object would get
 * two controllers.
 */
function ownerReferencesToRestore(write: Write): MetadataField[] {
  const { before, after } = write;
  if (!write.isRebuild) return [];
  const kept = new Set(after.ownerReferences?.map((reference) => reference.uid));
  const isControlled = hasController(after);
  return (before.ownerReferences ?? [])
    .filter((reference) => !kept.has(reference.uid))
    .filter((reference) => !(reference.controller && isControlled))
    .map((reference): MetadataField => ({ section: 'ownerReferences', key: reference.uid }))
    .filter((field) => !writerManages(write, field));
}

function lostKeys({ before, after }: Write): KeyField[] {
  const sections = ['labels', 'annotations'] as const;
  const fields = sections.flatMap((section) =>
    Object.keys(before[section] ?? {}).map((key) => ({ section, key })),
  );
  return fields.filter((field) => valueOf(after, field) === undefined);
}

/** Marks have a rule of their own, and nobody wants an override back. */
function isRestorable({ request }: Write, field: KeyField): boolean {
  const { ownerFields, toolFields } = request.stored.marks;
  if ([...ownerFields, ...toolFields].some((mark) => isSameField(mark, field))) return false;
  return field.key !== UNGUARDED_UNTIL && field.key !== REASON;
}

function isProtected(write: Write, field: KeyField): boolean {
  const isWanted = field.key === DISOWNED_FROM || write.policy.restoreKeys(field.key);
  return isWanted && !writerManages(write, field);
}

/**
 * A label or annotation that the policy protects is restored after a rebuild, unless the writer
 * set it. After a stranger's apply, every one is.
 */
function keysToRestore(write: Write): KeyField[] {
  const isStrangers = isStrangersApply(write);
  if (!write.isRebuild && !isStrangers) return [];
  const lost = lostKeys(write).filter((field) => isRestorable(write, field));
  return isStrangers ? lost : lost.filter((field) => isProtected(write, field));
}

export function ownershipToRestore(write: Write): MetadataField[] {
  const isWanted = (field: MetadataField): boolean => !write.policy.neverRestore(field.key);
  return [
    ...marksToRestore(write).filter(isWanted),
    ...ownerReferencesToRestore(write),
    ...keysToRestore(write).filter(isWanted),
  ];
}

function changesOwner({ request, facts, after }: Write): boolean {
  const newOwner = request.written.marks.owner;
  if (newOwner) return newOwner !== facts.owner;
  return after.annotations?.[DISOWNED_FROM] === facts.owner;
}

/**
 * A change of owner is reported, or refused if the policy says so. It is never undone silently: a
 * controller with a standing wish for the object would loop on that.
 */
export function judgeTransfer(write: Write): Allow | Refuse | undefined {
  const { request, facts, policy, now } = write;
  const { owner } = facts;
  if (!owner || !changesOwner(write)) return undefined;
  const newOwner = request.written.marks.owner;
  const object = describeObject(request.ref);
  const destination = newOwner ? `to ${describeRelease(newOwner)}` : 'out of Helm';
  const route = `from ${describeRelease(owner)} ${destination}`;
  const transfer = {
    rule: 'transfer',
    owner,
    actor: newOwner,
    message: `${object} moved ${route}`,
    freshness: 'fresh',
    // Should the object return to an owner that gave it up, that is a new hold.
    voidNotes: surrendersIn(facts),
  } satisfies Partial<Allow>;

  if (!ownerHolds(facts)) return { ...transfer, action: 'allow', notice: 'stored' };
  if (policy.transfers === 'allow') {
    const advice = `Drop it from ${owner}, or its next upgrade takes it back`;
    return { ...transfer, action: 'allow', notice: 'warned', advice };
  }
  return {
    ...transfer,
    action: 'refuse',
    code: 403,
    message: `${object} may not move ${route} while ${owner} holds it`,
    advice: 'The policy denies transfers',
    command: setOverrideCommand(request.ref, now),
  };
}
