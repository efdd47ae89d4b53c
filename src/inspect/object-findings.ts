/** The findings that come from holding one live object's metadata against the ledger. */
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../model/names';
import {
  describeObject,
  hasController,
  type KubeObject,
  kubectlTarget,
  type ObjectMeta,
  type ObjectRef,
} from '../model/objects';
import { shellWord } from '../util/text';
import { formatTime } from '../util/time';
import { describeOwner, type TrackerId, trackersOf } from '../sources/tracking';
import {
  MANAGED_BY,
  ownerOf,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  type ReleaseId,
  splitReleaseId,
} from '../sources/helm/marks';
import type { Ledger } from '../ledger/ledger';
import { activeOverride } from '../rules/override';
import type { Finding } from '../model/finding';
import { contested } from './ledger-findings';

function markCommand(object: ObjectRef, release: ReleaseId): string {
  const { name, namespace } = splitReleaseId(release);
  const target = kubectlTarget(object);
  return `kubectl annotate ${target} --overwrite ${RELEASE_NAME}=${shellWord(name)} ${RELEASE_NAMESPACE}=${shellWord(namespace)} && kubectl label ${target} --overwrite ${MANAGED_BY}=Helm`;
}

function ownership(
  ledger: Ledger,
  object: ObjectRef,
  { metadata }: KubeObject,
  now: number,
): Finding | undefined {
  const { holders, droppers } = ledger.claims(object, { metadata }, now);
  if (metadata.deletionTimestamp || droppers.some((dropper) => dropper.phase === 'in-flight'))
    return undefined;
  const owner = ownerOf(metadata);
  const trackers = trackersOf(metadata, object).filter(
    (tracker) => !ledger.trackersFromCharts(object).includes(tracker),
  );
  const [holder] = holders;

  if (holder && holders.length + trackers.length > 1)
    return contested(ledger, object, [...holders, ...trackers], holders, trackers[0] ?? owner);
  if (holder) return wrongMarks(object, metadata, holder);
  if (!owner || !isLeftBehind(ledger, object, metadata, owner)) return undefined;
  return staleMarks(object, owner, trackers[0]);
}

function hasHelmLabel(metadata: ObjectMeta): boolean {
  return metadata.labels?.[MANAGED_BY] === 'Helm';
}

function wrongMarks(
  object: ObjectRef,
  metadata: ObjectMeta,
  holder: ReleaseId,
): Finding | undefined {
  const owner = ownerOf(metadata);
  if (owner === holder && hasHelmLabel(metadata)) return undefined;
  if (metadata.annotations?.[DISOWNED_FROM] === holder) return undefined;
  const flaw = owner && owner !== holder ? `is marked for release ${owner}` : 'lacks its marks';
  return {
    type: 'drift',
    object,
    releases: [...new Set([holder, owner ?? holder])],
    message: `${describeObject(object)} is held by release ${holder} but ${flaw}`,
    fix: markCommand(object, holder),
  };
}

/** For an object that no release holds. */
function isLeftBehind(
  ledger: Ledger,
  object: ObjectRef,
  metadata: ObjectMeta,
  owner: ReleaseId,
): boolean {
  // Controllers copy annotations to what they make; that is no leftover.
  if (!hasHelmLabel(metadata) || hasController(metadata)) return false;
  if (ledger.records.hooks.find(object).length) return false;
  return !ledger.historyOf(owner)?.latest?.content?.problem;
}

function staleMarks(object: ObjectRef, owner: ReleaseId, tracker: TrackerId | undefined): Finding {
  const name = describeObject(object);
  if (tracker) {
    const newOwner = describeOwner(tracker);
    const fix = `kubectl annotate ${kubectlTarget(object)} ${RELEASE_NAME}- ${RELEASE_NAMESPACE}-`;
    return {
      type: 'drift',
      object,
      releases: [tracker, owner],
      message: `${name} belongs to ${newOwner} but is still marked for release ${owner}`,
      fix,
    };
  }
  const fix = `kubectl delete ${kubectlTarget(object)}  # unless its data is needed, or that release is about to adopt it`;
  return {
    type: 'leftover',
    object,
    releases: [owner],
    message: `${name} is marked for release ${owner}, but no release holds it`,
    fix,
  };
}

function override(object: ObjectRef, { metadata }: KubeObject, now: number): Finding | undefined {
  const active = activeOverride(metadata, now);
  const owner = ownerOf(metadata);
  return (
    active && {
      type: 'override',
      object,
      releases: owner ? [owner] : [],
      message: `${describeObject(object)} is unguarded until ${formatTime(active.until)}${active.reason ? `: ${active.reason}` : ''}`,
      fix: `kubectl annotate ${kubectlTarget(object)} ${UNGUARDED_UNTIL}- ${REASON}-`,
    }
  );
}

export function objectFindings(
  ledger: Ledger,
  ref: ObjectRef,
  object: KubeObject,
  now: number,
): Finding[] {
  return [ownership(ledger, ref, object, now), override(ref, object, now)].filter(
    (finding) => finding !== undefined,
  );
}
