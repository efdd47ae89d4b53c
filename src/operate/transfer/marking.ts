/**
 * Marks an object for another release, or for none. That takes one write, so an interrupted run
 * can simply be repeated.
 */
import { type Api, hasStatus } from '../../kube/api';
import type { LocatedRef } from '../../kube/discovery';
import { requireLiveObject } from '../../kube/live-object';
import { mergePatch } from '../../kube/requests';
import { DISOWNED_FROM, REASON } from '../../model/names';
import { describeObject, type ObjectMeta } from '../../model/objects';
import type { PartyName } from '../../model/party';
import {
  MANAGED_BY,
  ownerOf,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  splitReleaseName,
} from '../../sources/helm/marks';
import { UserError } from '../../util/errors';
import { MINUTE } from '../../util/time';
import { endOverride, overrideAnnotations } from '../override';

/** It is long enough for clocks that differ, and is removed as soon as the marks are written. */
const OVERRIDE_LIFETIME = 2 * MINUTE;
const OVERRIDE_PREFIX = 'release-guard transfer: ';
const MAX_CONFLICTS = 10;

export interface Move {
  from: PartyName;
  /** Undefined hands the objects out of Helm. */
  to: PartyName | undefined;
  /** Passes a policy that denies transfers, and goes into the audit trail. */
  reason: string | undefined;
}

export type MoveState = { state: 'pending' | 'done' } | { state: 'refused'; why: string };

export function stateOf(metadata: ObjectMeta, { from, to }: Move): MoveState {
  const owner = ownerOf(metadata);
  if (owner === from) return { state: 'pending' };
  const isDisowned = !owner && metadata.annotations?.[DISOWNED_FROM] === from;
  const hasArrived = to === undefined ? isDisowned : owner === to;
  if (hasArrived) return { state: 'done' };
  const why = owner ? `it belongs to release ${owner}, not ${from}` : 'it has no owner';
  return { state: 'refused', why };
}

function passingOverride({ reason }: Move): object {
  if (!reason) return {};
  const until = Date.now() + OVERRIDE_LIFETIME;
  return overrideAnnotations({ until, reason: OVERRIDE_PREFIX + reason });
}

/** As a merge patch, in which null removes a key. */
function newMarks(move: Move): object {
  const target = move.to === undefined ? undefined : splitReleaseName(move.to);
  return {
    labels: { [MANAGED_BY]: target ? 'Helm' : null },
    annotations: {
      [RELEASE_NAME]: target?.name ?? null,
      [RELEASE_NAMESPACE]: target?.namespace ?? null,
      // With no owner at all, nothing else would stop the old release from pruning it.
      [DISOWNED_FROM]: target ? null : move.from,
      ...passingOverride(move),
    },
  };
}

async function markOnce(api: Api, located: LocatedRef, move: Move): Promise<ObjectMeta> {
  const { metadata } = await requireLiveObject(api, located);
  const current = stateOf(metadata, move);
  if (current.state === 'refused') {
    throw new UserError(`${describeObject(located.ref)} changed meanwhile: ${current.why}`);
  }
  if (current.state === 'done') return metadata;
  const patch = { metadata: { ...newMarks(move), resourceVersion: metadata.resourceVersion } };
  const marked = await mergePatch(api, located.path, patch, { metadataOnly: 'object' });
  return marked.metadata;
}

async function mark(api: Api, located: LocatedRef, move: Move): Promise<ObjectMeta> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await markOnce(api, located, move);
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts >= MAX_CONFLICTS) throw error;
    }
  }
}

export async function moveObject(api: Api, located: LocatedRef, move: Move): Promise<void> {
  const metadata = await mark(api, located, move);
  // An override would also let the old release delete the object. This also finds one that an
  // interrupted run left behind.
  if (metadata.annotations?.[REASON]?.startsWith(OVERRIDE_PREFIX)) await endOverride(api, located);
  if (stateOf(metadata, move).state === 'done') return;
  const object = describeObject(located.ref);
  throw new UserError(`the marks of ${object} did not change: an admission webhook put them back`);
}
