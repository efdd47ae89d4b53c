/**
 * Marks an object for another release, or for none. The marks change in one write, so an
 * interrupted run can simply be repeated.
 */
import type { Api } from '../../kube/api';
import type { LocatedRef } from '../../kube/discovery';
import {
  giveUpFields,
  mergePatch,
  requireLiveObject,
  retryingConflicts,
} from '../../kube/requests';
import type { Ledger } from '../../ledger/ledger';
import { DISOWNED_FROM, GUARD, REASON, TRANSFERRED } from '../../model/names';
import { describeObject, type KubeObject } from '../../model/objects';
import {
  MANAGED_BY,
  RELEASE_NAME,
  RELEASE_NAMESPACE,
  splitReleaseName,
} from '../../sources/helm/marks';
import { withMarks } from '../../sources/marks';
import { UserError } from '../../util/errors';
import { MINUTE } from '../../util/time';
import { endOverride, overrideAnnotations } from '../override/set-override';
import { describeTransfer } from '../shared/transferred';
import { hasArrived, type Move, statusOf } from './eligibility';

/** It is long enough for clocks that differ, and is removed as soon as the marks are written. */
const OVERRIDE_LIFETIME = 2 * MINUTE;
const OVERRIDE_PREFIX = 'release-guard transfer: ';

interface Cluster {
  api: Api;
  ledger: Ledger;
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
      [TRANSFERRED]: move.to ? describeTransfer(move.from, move.to) : null,
      ...passingOverride(move),
    },
  };
}

async function mark(
  { api, ledger }: Cluster,
  located: LocatedRef,
  move: Move,
): Promise<KubeObject> {
  const object = await requireLiveObject(api, located);
  const current = statusOf(ledger, withMarks(located.ref, object), move);
  if (current.status === 'refused') {
    throw new UserError(`${describeObject(located.ref)} changed meanwhile: ${current.why}`);
  }
  if (current.status === 'done') return object;
  const { resourceVersion } = object.metadata;
  const patch = { metadata: { ...newMarks(move), resourceVersion } };
  return mergePatch(api, located.path, patch, { metadataOnly: 'object' });
}

export async function moveObject(cluster: Cluster, located: LocatedRef, move: Move): Promise<void> {
  const marked = await retryingConflicts(() => mark(cluster, located, move));
  // An override would also let the old release delete the object. This also finds one that an
  // interrupted run left behind.
  const hasOverride = marked.metadata.annotations?.[REASON]?.startsWith(OVERRIDE_PREFIX);
  if (hasOverride) await endOverride(cluster.api, located);
  // Helm 4's rollback sets the marks back, and would fail on a field that the guard manages.
  await giveUpFields(cluster.api, located.path, marked, GUARD);
  if (hasArrived(withMarks(located.ref, marked), move)) return;
  const object = describeObject(located.ref);
  throw new UserError(`the marks of ${object} did not change: an admission webhook put them back`);
}
