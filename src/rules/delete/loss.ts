/**
 * Tells what state a deployer's delete of its own object would destroy, and what the policy's
 * `protect` says to that. A Namespace or CRD is no state by itself: it counts for what is in it.
 * So a hook may always be replaced, unless it is one of those two and has state in it.
 */
import { isDropping, type Subject } from '../../model/facts';
import type { Claim } from '../../model/grace';
import type { MarkedObject } from '../../model/marks';
import { DECISIONS_REPORT, FINDINGS_REPORT } from '../../model/names';
import {
  claimNamespaceOf,
  describeObject,
  isClaim,
  isContainer,
  isCrd,
  isLeaseOrEvent,
  isNamespace,
  type ObjectRef,
  qualifiedKind,
  volumeOf,
} from '../../model/objects';
import { namespaceOfRelease } from '../../model/party';
import {
  isStatefulType,
  mayRefuse,
  type ProtectAction,
  strictestOf,
} from '../../policy/protection';
import type { Deleting } from '../judgement';
import { activeOverride } from '../override';
import type { Sender } from './sender';

type Deployer = Pick<Sender, 'party' | 'operation'>;

export interface Loss {
  /** `stop` is left only where this very delete would have its upgrade stopped. */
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

/** One that the guard has not seen is taken to be bound. */
function wasNeverBound({ ref, object }: MarkedObject): boolean {
  if (!isClaim(ref) || object.metadata.uid === undefined) return false;
  return !volumeOf(ref, object) || (object as Claim).status?.phase === 'Pending';
}

/**
 * What `stop` comes to. An upgrade or a rollback drops things in passing, so it may not. But a
 * rollback is how people get out of trouble, so it goes on without that delete. An uninstall and a
 * GitOps tool are taken at their word, and so is the undoing of what a failed operation has made.
 */
function stopIn({ operation }: Deployer): ProtectAction {
  if (!operation?.isExpected && !operation?.isBlind) return 'warn';
  if (operation.verb === 'upgrade') return 'stop';
  return operation.verb === 'rollback' && operation.undeployedSince === undefined ? 'keep' : 'warn';
}

function answerFor(situation: Deleting, target: MarkedObject, deployer: Deployer): ProtectAction {
  const action = actionOn(situation, target);
  if (action !== 'stop') return action;
  return wasNeverBound(target) ? 'warn' : stopIn(deployer);
}

export function isFurniture(ref: ObjectRef): boolean {
  return FURNITURE.includes(`${qualifiedKind(ref)}/${ref.name}`);
}

function isDisposable({ ref, object, marks }: MarkedObject): boolean {
  if (marks.isHook || marks.isRecord || isLeaseOrEvent(ref) || isFurniture(ref)) return true;
  const owners = object.metadata.ownerReferences ?? [];
  return owners.some(({ kind = '' }) => OWNERS_OF_SCRATCH_CLAIMS.includes(kind));
}

function holdsState(situation: Deleting, target: MarkedObject): boolean {
  if (isDisposable(target)) return false;
  return isStatefulType(target.ref) || actionOn(situation, target) !== 'allow';
}

/** What the same operation deletes is judged by itself, and goes unless it is to be kept. */
function isGoingAnyway(situation: Deleting, subject: Subject, deployer: Deployer): boolean {
  const { target, facts } = subject;
  if (target.object.metadata.deletionTimestamp) return true;
  const isDropped = isDropping(facts, deployer.party?.name);
  return isDropped && !mayRefuse(answerFor(situation, target, deployer));
}

function lossInside(situation: Deleting, deployer: Deployer): Loss | undefined {
  const { request, facts, now } = situation;
  const isDefinition = isCrd(request.ref);
  const contents = facts.contents.objects
    .filter(({ target }) => (isDefinition ? !target.marks.isHook : holdsState(situation, target)))
    .filter((subject) => !isGoingAnyway(situation, subject, deployer));
  if (contents.length === 0) return undefined;

  const guarded = contents
    .map(({ target }) => target)
    .filter(({ object }) => !activeOverride(object.metadata, now));
  const answers = guarded.map((target) => answerFor(situation, target, deployer));
  const strictestInside = strictestOf(answers);
  if (mayRefuse(strictestInside)) return { action: 'keep', contents };
  const counts = isDefinition ? guarded.length > 0 : strictestInside === 'warn';
  if (!counts) return { action: 'allow', contents };
  // A CRD counts as being wherever its instances are, too.
  const instanceHomes = isDefinition ? guarded.flatMap(homesOf) : [];
  const homes = [...homesOf(request.stored), ...instanceHomes];
  const action = actionIn(situation, request.ref, homes);
  if (action !== 'stop') return { action, contents };
  // The claims in a Namespace get their grace. Nothing brings back the instances of a CRD.
  return { action: isDefinition ? 'keep' : 'warn', contents };
}

/** Undefined if the delete would destroy no state. */
export function lossOf(situation: Deleting, deployer: Deployer): Loss | undefined {
  const { stored } = situation.request;
  if (isContainer(stored.ref)) return lossInside(situation, deployer);
  if (!holdsState(situation, stored)) return undefined;
  return { action: answerFor(situation, stored, deployer), contents: [] };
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
