/** Finds what an operation drops, as it is in the cluster now. */
import type { Api } from '../../kube/api';
import { locate } from '../../kube/discovery';
import { ignoring, listAll, pathOf } from '../../kube/requests';
import type { Ledger } from '../../ledger/ledger';
import type { Inventory } from '../../model/inventory';
import type { MarkedObject } from '../../model/marks';
import { needsSpec, type ObjectRef, qualifiedKind } from '../../model/objects';
import type { CreateRequest, UpdateRequest } from '../../model/request';
import type { Knowledge } from '../../rules/judge';
import type { RecordHeader } from '../../sources/helm/format/record';
import type { Releases } from '../../sources/helm/model/releases';
import { withMarks } from '../../sources/marks';
import type { TypeFinder } from '../../sources/surveyor';
import type { Volumes } from '../../sources/volumes';
import type { Log } from '../../util/log';
import { mapParallel } from '../../util/parallel';
import type { Guard } from '../guard';
import type { Notebook } from '../notebook';
import type { PatchOperation } from '../patches/json-patch';

const PARALLEL_READS = 8;

export interface RecordParts extends Knowledge {
  api: Api;
  ledger: Ledger;
  releases: Releases;
  feed: { catchUp(): Promise<boolean> };
  servedTypes: Pick<TypeFinder, 'typesOf'>;
  guard: Pick<Guard, 'judgeAfresh' | 'conclude'>;
  notebook: Pick<Notebook, 'write'>;
  volumes: Pick<Volumes, 'graced'>;
  log: Log;
}

export interface RecordWrite {
  request: CreateRequest | UpdateRequest;
  header: RecordHeader;
  stamp: PatchOperation[];
  stampedAt: number;
  deadline: number;
}

/** What the running operation prunes. */
export function prunedBy({ items }: Inventory): ObjectRef[] {
  const pruned = items.filter(({ drops }) =>
    drops.some(
      ({ progress, isExpected, forHook }) => progress === 'running' && isExpected && !forHook,
    ),
  );
  return pruned.map(({ object }) => object);
}

/** The guard may list more kinds than it may get. What it may not list is left out. */
export async function liveObjects(
  { api, servedTypes }: RecordParts,
  refs: ObjectRef[],
  deadline: number,
): Promise<MarkedObject[]> {
  const types = await servedTypes.typesOf([...new Set(refs.map(qualifiedKind))], deadline);
  const found = await mapParallel(refs, PARALLEL_READS, async (listed) => {
    const type = types.find((one) => qualifiedKind(one) === qualifiedKind(listed));
    if (!type) return [];
    const { ref } = locate(type, listed.namespace, listed.name);
    const listing = listAll(api, pathOf(type, ref.namespace), {
      query: { fieldSelector: `metadata.name=${ref.name.replace(/[\\,=]/g, '\\$&')}` },
      metadataOnly: needsSpec(ref) ? undefined : 'list',
      timeout: Math.max(1, deadline - Date.now()),
    });
    return ((await ignoring([403, 404], listing)) ?? []).map((object) => withMarks(ref, object));
  });
  return found.flat();
}
