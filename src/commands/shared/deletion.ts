/** What commands learn from stored decisions about an object that may be gone, and how it went. */
import { isPassedDelete } from '../../audit/entry';
import { listDecisions, NoTrail } from '../../audit/query';
import type { StoredDecision } from '../../audit/stored-decision';
import { hasStatus } from '../../kube/api';
import { claimRef, type Graced } from '../../model/grace';
import {
  describeObject,
  isCrd,
  isNamespace,
  isSameObject,
  type ObjectRef,
} from '../../model/objects';
import type { Sources } from '../../sources/sources';
import { UserError } from '../../util/errors';
import type { ClusterView } from './cluster-view';
import { printNote } from './output';
import type { Session } from './session';

/** An entry of `contents`, such as `PersistentVolumeClaim prod/data (volume pv-1)`. */
const CONTENTS_ENTRY = /^(\S+) (?:([^\s/]+)\/)?(\S+)(?: \(volume (\S+)\))?$/;

export interface Deletion {
  user: string;
  /** The party behind the delete; null for a direct one. */
  actor: string | null;
  at: string;
  /** The id of the stored decision; null if only a volume tells of the delete. */
  decision: string | null;
  /** The Namespace, CRD or owner whose delete took it along. */
  alongWith: ObjectRef | null;
  /** False if the decision is about its Namespace or CRD, and does not name the object. */
  isCertain: boolean;
  /** The volume that a claim had. */
  volume: string | null;
}

/** A CRD chooses its plural freely, but nearly always by one of English's rules. */
function spellingsOf(kind: string): string[] {
  const word = kind.toLowerCase();
  return [word, `${word}s`, `${word}es`, word.replace(/y$/, 'ies')];
}

/** Whether `text`, as `NAME` or `NAME.GROUP`, means the kind. It is for kinds whose CRD is gone. */
function namesKind(text: string, { group, kind }: ObjectRef): boolean {
  const spellings = spellingsOf(kind).flatMap((word) => [word, `${word}.${group}`]);
  return spellings.includes(text.toLowerCase());
}

function groupDefinedBy(crd: ObjectRef): string {
  return crd.name.slice(crd.name.indexOf('.') + 1);
}

function contentsOf({ contents = [] }: StoredDecision): { ref: ObjectRef; volume?: string }[] {
  return contents.flatMap((entry) => {
    const [, kind, namespace = '', name, volume] = CONTENTS_ENTRY.exec(entry) ?? [];
    return kind && name ? [{ ref: { group: '', kind, namespace, name }, volume }] : [];
  });
}

function entryFor(decision: StoredDecision, ref: ObjectRef): { volume?: string } | undefined {
  return contentsOf(decision).find((entry) => describeObject(entry.ref) === describeObject(ref));
}

/** The objects that the decisions are about, and the instances that went with a CRD. */
function objectsMentionedIn(decisions: StoredDecision[]): ObjectRef[] {
  return decisions.flatMap((decision) => {
    const { group, kind, namespace, name } = decision.object;
    const instances = isCrd(decision.object) ? contentsOf(decision) : [];
    const defined = { group: groupDefinedBy(decision.object) };
    return [
      { group, kind, namespace, name },
      ...instances.map(({ ref }) => ({ ...ref, ...defined })),
    ];
  });
}

export function isAbout(decision: StoredDecision, ref: ObjectRef): boolean {
  return isSameObject(decision.object, ref);
}

function isAboutContainerOf(decision: StoredDecision, ref: ObjectRef): boolean {
  const { object } = decision;
  if (isNamespace(object)) return object.name === ref.namespace;
  if (!isCrd(object) || groupDefinedBy(object) !== ref.group) return false;
  return namesKind(object.name, ref) || entryFor(decision, ref) !== undefined;
}

export function mentions(decision: StoredDecision, ref: ObjectRef): boolean {
  if (isAbout(decision, ref)) return true;
  return isAboutContainerOf(decision, ref) && entryFor(decision, ref) !== undefined;
}

/** Helm makes whatever its manifest lists, so a delete from before then was not the last one. */
function lastDeployedAt({ ledger, releases }: Sources, ref: ObjectRef): number {
  const times = ledger.itemsFor(ref).map(({ party, hold }) => {
    const base = releases.historyOf(party)?.base;
    const isListed = base?.content?.objects.some((listed) =>
      isSameObject(ledger.scopes.resolve(listed), ref),
    );
    return hold && base && isListed ? base.header.createdAt : 0;
  });
  return Math.max(0, ...times);
}

function deletionOf(decision: StoredDecision, ref: ObjectRef): Deletion {
  const { group, kind, namespace, name } = decision.object;
  const isOwn = isAbout(decision, ref);
  return {
    user: decision.user,
    actor: decision.actor ?? null,
    at: decision.lastSeen,
    decision: decision.id,
    alongWith: isOwn ? null : { group, kind, namespace, name },
    isCertain: mentions(decision, ref),
    volume: (isOwn ? decision : entryFor(decision, ref))?.volume ?? null,
  };
}

/** `decisions` is the trail, oldest first. Undefined if it has nothing on how the object went. */
export function findDeletion(
  sources: Sources,
  decisions: StoredDecision[],
  ref: ObjectRef,
): Deletion | undefined {
  const since = lastDeployedAt(sources, ref);
  const deletes = decisions
    .filter(isPassedDelete)
    .filter((one) => Date.parse(one.lastSeen) >= since)
    .filter((one) => isAbout(one, ref) || isAboutContainerOf(one, ref));
  const lastMention = decisions.findLast((one) => mentions(one, ref));
  // A later decision shows that the object was still there, unless it is about its termination.
  const isCurrent = (one: StoredDecision): boolean =>
    !lastMention ||
    one.lastSeen >= lastMention.lastSeen ||
    (lastMention.operation === 'UPDATE' && one.object.uid === lastMention.object.uid);
  const current = deletes.filter(isCurrent);
  const last = current.findLast((one) => mentions(one, ref)) ?? current.at(-1);
  return last && deletionOf(last, ref);
}

/** A controller carries out a cascade. Who began it is in the decision about its first object. */
export function deletionIn({ volume, grace }: Graced, decisions: StoredDecision[]): Deletion {
  const first = grace.alongWith ?? claimRef(grace);
  const origin = decisions.filter(isPassedDelete).findLast((one) => isAbout(one, first));
  const { user, actor } = (grace.alongWith && origin) ?? grace;
  return {
    user,
    actor: actor ?? null,
    at: grace.at,
    decision: origin?.id ?? null,
    alongWith: grace.alongWith ?? null,
    isCertain: true,
    volume: volume.metadata.name ?? null,
  };
}

/** For a command that can do without the trail. `consequence` says what it then lacks. */
export async function readTrail(session: Session, consequence: string): Promise<StoredDecision[]> {
  try {
    return (await listDecisions(session.api, session.guardNamespace, {})).decisions;
  } catch (error) {
    if (!(error instanceof NoTrail) && !hasStatus(error, 403)) throw error;
    printNote(`Note: ${consequence}: ${error.message}`);
    return [];
  }
}

/** Finds the object that `KIND/NAME` names, even if its kind went with its CRD. */
export function resolveLost(
  { discovery, ledger }: ClusterView,
  decisions: StoredDecision[],
  argument: string,
  namespace: string,
): ObjectRef {
  try {
    return discovery.resolve(argument, namespace).ref;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const items = ledger.listedKinds().flatMap((kind) => ledger.itemsOfKind(kind));
    const known = [...objectsMentionedIn(decisions), ...items.map(({ object }) => object)];
    const [kindText = ''] = argument.split('/');
    const found = known
      .filter((ref) => argument === `${kindText}/${ref.name}` && namesKind(kindText, ref))
      .find((ref) => ref.namespace === namespace || !ref.namespace);
    if (!found) throw error;
    return ledger.scopes.resolve(found);
  }
}
