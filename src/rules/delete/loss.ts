/**
 * Tells what state a deployer's delete of its own object would destroy, and what the policy's
 * `protect` says to that. A Namespace or CRD is no state by itself: it counts for what is in it.
 * So a hook may always be replaced, unless it is one of those two and has state in it.
 */
import { isDropping, type Subject } from '../../model/facts';
import type { MarkedObject } from '../../model/marks';
import { DECISIONS_REPORT, FINDINGS_REPORT } from '../../model/names';
import {
  claimNamespaceOf,
  describeObject,
  isContainer,
  isCrd,
  isLeaseOrEvent,
  isNamespace,
  type ObjectRef,
  qualifiedKind,
  volumeOf,
} from '../../model/objects';
import { namespaceOfRelease, type PartyName } from '../../model/party';
import { isStatefulType, type ProtectAction, strictestOf } from '../../policy/protection';
import { activeOverride } from '../override';
import type { Deleting } from '../situation';

export interface Loss {
  action: ProtectAction;
  /** What would go along with a Namespace or CRD. */
  contents: Subject[];
}

/** The control plane, or the guard itself, puts these into a Namespace. */
const FURNITURE = [
  'ConfigMap/kube-root-ca.crt',
  'ServiceAccount/default',
  `Report.openreports.io/${DECISIONS_REPORT}`,
  `Report.openreports.io/${FINDINGS_REPORT}`,
];
/** A claim has such an owner only if its template asks for it to go along with that owner. */
const OWNERS_OF_SCRATCH_CLAIMS = ['StatefulSet', 'Pod'];

/** A cluster-scoped object counts as being in its release's namespace, and in its claim's. */
function homesOf({ ref, object, marks }: MarkedObject): string[] {
  if (ref.namespace || isNamespace(ref)) return [ref.namespace];
  const releaseHome = marks.owner && namespaceOfRelease(marks.owner);
  return [releaseHome, claimNamespaceOf(ref, object)].filter((home) => home !== undefined);
}

function actionIn({ policy, request }: Deleting, ref: ObjectRef, homes: string[]): ProtectAction {
  const { group, kind, name } = ref;
  const namespaces = homes.length > 0 ? [...new Set(homes)] : [''];
  const occasions = namespaces.map((namespace) => ({
    ref: { group, kind, namespace, name },
    user: request.user,
  }));
  return strictestOf(occasions.map((occasion) => policy.protect(occasion)));
}

function actionOn(situation: Deleting, target: MarkedObject): ProtectAction {
  return actionIn(situation, target.ref, homesOf(target));
}

function isDisposable({ ref, object, marks }: MarkedObject): boolean {
  if (marks.isHook || marks.isRecord || isLeaseOrEvent(ref)) return true;
  if (FURNITURE.includes(`${qualifiedKind(ref)}/${ref.name}`)) return true;
  const owners = object.metadata.ownerReferences ?? [];
  return owners.some(({ kind = '' }) => OWNERS_OF_SCRATCH_CLAIMS.includes(kind));
}

function holdsState(situation: Deleting, target: MarkedObject): boolean {
  if (isDisposable(target)) return false;
  return isStatefulType(target.ref) || actionOn(situation, target) !== 'allow';
}

/** What the same operation deletes is judged by itself, and goes unless it is to be kept. */
function isGoingAnyway(situation: Deleting, subject: Subject, deployer?: PartyName): boolean {
  const { target, facts } = subject;
  if (target.object.metadata.deletionTimestamp) return true;
  return isDropping(facts, deployer) && actionOn(situation, target) !== 'keep';
}

function lossInside(situation: Deleting, deployer: PartyName | undefined): Loss | undefined {
  const { request, facts, now } = situation;
  const isDefinition = isCrd(request.ref);
  const contents = facts.contents.objects
    .filter(({ target }) => (isDefinition ? !target.marks.isHook : holdsState(situation, target)))
    .filter((subject) => !isGoingAnyway(situation, subject, deployer));
  if (contents.length === 0) return undefined;

  const guarded = contents
    .map(({ target }) => target)
    .filter(({ object }) => !activeOverride(object.metadata, now));
  const strictestInside = strictestOf(guarded.map((target) => actionOn(situation, target)));
  if (strictestInside === 'keep') return { action: 'keep', contents };
  const counts = isDefinition ? guarded.length > 0 : strictestInside === 'warn';
  if (!counts) return { action: 'allow', contents };
  // A CRD counts as being wherever its instances are, too.
  const instanceHomes = isDefinition ? guarded.flatMap(homesOf) : [];
  const homes = [...homesOf(request.stored), ...instanceHomes];
  return { action: actionIn(situation, request.ref, homes), contents };
}

/** Undefined if the delete would destroy no state. */
export function lossOf(situation: Deleting, deployer: PartyName | undefined): Loss | undefined {
  const { stored } = situation.request;
  if (isContainer(stored.ref)) return lossInside(situation, deployer);
  if (!holdsState(situation, stored)) return undefined;
  return { action: actionOn(situation, stored), contents: [] };
}

/** A volume can outlast its claim, and then its name is the way back to the data. */
export function describeState({ ref, object }: MarkedObject): string {
  const volume = volumeOf(ref, object);
  return volume ? `${describeObject(ref)} (volume ${volume})` : describeObject(ref);
}

/** Undefined if the object has no contents that count. */
export function describeContents({ contents }: Loss): string[] | undefined {
  if (contents.length === 0) return undefined;
  return [...new Set(contents.map(({ target }) => describeState(target)))].sort();
}
