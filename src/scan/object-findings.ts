/** The findings that come from holding one live object's metadata against the ledger. */
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../common/names';
import {
  describeObject,
  hasController,
  type KubeObject,
  kubectlTarget,
  type ObjectRef,
} from '../common/objects';
import { shellWord } from '../common/text';
import { formatTime } from '../common/time';
import { describeOwner, trackersOf } from '../common/tracking';
import {
  MANAGED_BY,
  ownerOf,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  type ReleaseId,
  splitReleaseId,
} from '../helm/marks';
import type { Ledger } from '../ledger/ledger';
import { activeOverride } from '../rules/override';
import type { Finding } from './finding';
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
  const hasLabel = metadata.labels?.[MANAGED_BY] === 'Helm';
  const trackers = trackersOf(metadata, object).filter(
    (tracker) => !ledger.trackersFromCharts(object).includes(tracker),
  );
  const [holder] = holders;
  const name = describeObject(object);

  if (holder && holders.length + trackers.length > 1)
    return contested(ledger, object, [...holders, ...trackers], holders, trackers[0] ?? owner);
  if (holder) {
    if ((owner === holder && hasLabel) || metadata.annotations?.[DISOWNED_FROM] === holder)
      return undefined;
    const flaw = owner && owner !== holder ? `is marked for release ${owner}` : 'lacks its marks';
    return {
      type: 'drift',
      object,
      releases: [...new Set([holder, owner ?? holder])],
      message: `${name} is held by release ${holder} but ${flaw}`,
      fix: markCommand(object, holder),
    };
  }
  // Controllers copy annotations to what they make; that is no leftover.
  if (
    !owner ||
    !hasLabel ||
    hasController(metadata) ||
    ledger.records.hooks.find(object).length ||
    ledger.historyOf(owner)?.latest?.content?.problem
  )
    return undefined;
  if (trackers[0]) {
    const fix = `kubectl annotate ${kubectlTarget(object)} ${RELEASE_NAME}- ${RELEASE_NAMESPACE}-`;
    return {
      type: 'drift',
      object,
      releases: [trackers[0], owner],
      message: `${name} belongs to ${describeOwner(trackers[0])} but is still marked for release ${owner}`,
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
