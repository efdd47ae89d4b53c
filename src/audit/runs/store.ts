/**
 * Reads and writes the record of runs. Its ConfigMap is not in the chart, so that it outlasts an
 * uninstall, as the stored decisions do: the time until the next install is what it must show.
 */
import type { Api } from '../../kube/api';
import { type OwnPatch, patchOwnObject } from '../../kube/own-object';
import { getIfExists, resourcePath } from '../../kube/requests';
import { SECOND } from '../../util/time';
import { readRun, type Run, RUNS_NAME, writeRun } from './format';

const WRITE_TIMEOUT = 5 * SECOND;
/** About 450 runs. Each beat sends the whole record through etcd and every replica's watch. */
export const MAX_RECORD_SIZE = 100 * 1024;

/**
 * The keys that do not fit. The runs that ended first go first, so the time that a dropped run
 * covered is either covered by another or before the first record. It never looks like an outage.
 */
function surplusKeys(data: Record<string, string>): string[] {
  const latestFirst = Object.entries(data)
    .map(([key, text]) => ({ key, size: key.length + text.length, until: readRun(text)?.until }))
    .sort((left, right) => (right.until ?? 0) - (left.until ?? 0));
  const surplus: string[] = [];
  let total = 0;
  for (const { key, size } of latestFirst) {
    total += size;
    if (total > MAX_RECORD_SIZE) surplus.push(key);
  }
  return surplus;
}

/** Stores each run under its key, and drops the oldest ones if the record has grown too large. */
export async function storeRuns(
  api: Api,
  namespace: string,
  runs: ReadonlyMap<string, Run>,
): Promise<void> {
  const target = { plural: 'configmaps', namespace, name: RUNS_NAME } as const;
  const data: OwnPatch['data'] = {};
  for (const [key, run] of runs) data[key] = writeRun(run);
  const stored = await patchOwnObject(api, target, { data }, WRITE_TIMEOUT);

  const surplus = surplusKeys(stored.data ?? {});
  if (surplus.length === 0) return;
  const removals = Object.fromEntries(surplus.map((key) => [key, null]));
  await patchOwnObject(api, target, { data: removals }, WRITE_TIMEOUT);
}

/** Returns the runs, and the number of entries that this version cannot read. */
export async function listRuns(
  api: Api,
  namespace: string,
): Promise<{ runs: Run[]; unreadable: number }> {
  const stored = await getIfExists(api, resourcePath('v1', 'configmaps', namespace, RUNS_NAME));
  const entries = Object.values(stored?.data ?? {}).map(readRun);
  const runs = entries.filter((run) => run !== undefined);
  return { runs, unreadable: entries.length - runs.length };
}
