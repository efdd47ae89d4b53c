/** Marks objects for another release, or for none. Each is one write, so an interrupted run can simply be repeated. */
import { UserError } from '../../util/errors';
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../../model/names';
import { describeObject, type ObjectMeta } from '../../model/objects';
import { formatTime, MINUTE } from '../../util/time';
import {
  MANAGED_BY,
  ownerOf,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  type ReleaseId,
  splitReleaseId,
} from '../../sources/helm/marks';
import { type Api, hasStatus } from '../../kube/api';
import type { LocatedRef } from '../../kube/discovery';
import { mergePatch } from '../../kube/requests';
import { requireLiveObject } from '../../kube/live-object';

/** Long enough for clocks that differ; it is removed as soon as the marks are written. */
const OVERRIDE_LIFETIME = 2 * MINUTE;
const OVERRIDE_PREFIX = 'release-guard transfer: ';
const MAX_CONFLICTS = 10;

export interface Move {
  from: ReleaseId;
  /** Undefined hands the objects out of Helm. */
  to: ReleaseId | undefined;
  /** Set to pass a policy that denies transfers, on the record. */
  reason: string | undefined;
}

export type MoveState = { state: 'pending' | 'done' } | { state: 'refused'; why: string };

export function stateOf(metadata: ObjectMeta, { from, to }: Move): MoveState {
  const owner = ownerOf(metadata);
  if (owner === from) return { state: 'pending' };
  if (owner === to && (to !== undefined || metadata.annotations?.[DISOWNED_FROM] === from))
    return { state: 'done' };
  return {
    state: 'refused',
    why: owner ? `it belongs to release ${owner}, not ${from}` : 'it has no owner',
  };
}

function newMarks({ from, to, reason }: Move): object {
  const target = to === undefined ? undefined : splitReleaseId(to);
  return {
    labels: { [MANAGED_BY]: target ? 'Helm' : null },
    annotations: {
      [RELEASE_NAME]: target?.name ?? null,
      [RELEASE_NAMESPACE]: target?.namespace ?? null,
      // With no owner at all, nothing else would stop the old release from pruning it.
      [DISOWNED_FROM]: target ? null : from,
      ...(reason && {
        [UNGUARDED_UNTIL]: formatTime(Date.now() + OVERRIDE_LIFETIME),
        [REASON]: OVERRIDE_PREFIX + reason,
      }),
    },
  };
}

async function mark(api: Api, located: LocatedRef, move: Move): Promise<ObjectMeta> {
  for (let conflicts = 0; ; conflicts++) {
    const { metadata } = await requireLiveObject(api, located);
    const current = stateOf(metadata, move);
    if (current.state === 'refused')
      throw new UserError(`${describeObject(located.ref)} changed meanwhile: ${current.why}`);
    if (current.state === 'done') return metadata;
    try {
      const patch = { metadata: { ...newMarks(move), resourceVersion: metadata.resourceVersion } };
      return (await mergePatch(api, located.path, patch, { metadataOnly: 'object' })).metadata;
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts >= MAX_CONFLICTS) throw error;
    }
  }
}

export async function moveObject(api: Api, located: LocatedRef, move: Move): Promise<void> {
  const metadata = await mark(api, located, move);
  // An override would also let the old release delete the object. This finds one that an interrupted run left, too.
  if (metadata.annotations?.[REASON]?.startsWith(OVERRIDE_PREFIX)) {
    await mergePatch(
      api,
      located.path,
      { metadata: { annotations: { [UNGUARDED_UNTIL]: null, [REASON]: null } } },
      { metadataOnly: 'object' },
    );
  }
  if (stateOf(metadata, move).state !== 'done')
    throw new UserError(
      `the marks of ${describeObject(located.ref)} did not change: an admission webhook put them back`,
    );
}
