/** What each part of a plan works from, and how it reads the cluster. */
import { ApiError, type Query } from '../../kube/api';
import type { ResourceType } from '../../kube/discovery';
import { readLiveObject } from '../../kube/requests';
import type { MarkedObject } from '../../model/marks';
import { objectKey, qualifiedKind, type ObjectRef } from '../../model/objects';
import { withMarks } from '../../sources/marks';
import { listMarked } from '../../sources/surveyor';
import { distinctBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';
import type { ClusterView } from '../shared/cluster-view';
import type { Simulator } from '../shared/simulator';
import type { Change, Rehearsal } from './rehearsal';
import type { Unlisted } from './step';

export const PARALLEL_READS = 8;
export const FORBIDDEN = 'you may not list it';

export interface Planning {
  view: ClusterView;
  simulator: Simulator;
  change: Change;
  rehearsal: Rehearsal;
  /** Hears of whatever the plan could not check. */
  onNote(text: string): void;
}

/** Those of the listed objects that exist, each once. */
export async function liveObjects(view: ClusterView, listed: ObjectRef[]): Promise<MarkedObject[]> {
  const located = listed.flatMap((ref) => view.discovery.locate(ref) ?? []);
  const distinct = distinctBy(located, ({ ref }) => objectKey(ref));
  const found = await mapParallel(distinct, PARALLEL_READS, async (one) => {
    const object = await readLiveObject(view.api, one);
    return object ? [withMarks(one.ref, object)] : [];
  });
  return found.flat();
}

/** A manifest gives every object a namespace, even one of a cluster-scoped kind. */
export function keyOf({ ledger }: ClusterView, listed: ObjectRef): string {
  return objectKey(ledger.scopes.resolve(listed));
}

export function keysOf(view: ClusterView, listed: ObjectRef[]): Set<string> {
  return new Set(listed.map((ref) => keyOf(view, ref)));
}

export interface Search {
  /** Undefined searches the whole cluster. */
  namespace: string | undefined;
  query?: Query;
  isWanted(target: MarkedObject): boolean;
}

export interface Found {
  objects: ObjectRef[];
  unlisted: Unlisted[];
}

export function joined(parts: Found[]): Found {
  return {
    objects: parts.flatMap((part) => part.objects),
    unlisted: parts.flatMap((part) => part.unlisted),
  };
}

/** It reads metadata alone. A refusal is part of the result, so that other kinds still count. */
export async function searchKind(
  { api }: ClusterView,
  type: ResourceType,
  search: Search,
): Promise<Found> {
  const objects: ObjectRef[] = [];
  try {
    for await (const target of listMarked(api, type, search.namespace, search.query)) {
      if (search.isWanted(target)) objects.push(target.ref);
    }
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The kind's CRD was deleted a moment ago.
    if (error.status === 404) return { objects, unlisted: [] };
    const why = error.status === 403 ? FORBIDDEN : error.message;
    return { objects, unlisted: [{ kind: qualifiedKind(type), why }] };
  }
  return { objects, unlisted: [] };
}

/** Nothing tells which kinds these API versions have. */
export function unansweredApis({ discovery }: ClusterView): Found {
  const unlisted = discovery.unavailable.map((kind) => ({ kind, why: 'the API is not answering' }));
  return { objects: [], unlisted };
}
