/**
 * The record of runs: one ConfigMap, with a key for each run. Only the replica whose run it is
 * writes that key, so replicas need no leader and never conflict. The ConfigMap is not in the
 * chart, so that it outlasts an uninstall: the time until the next install is what it must show.
 */
import * as v from 'valibot';
import type { Api } from '../../kube/api';
import { type OwnPatch, patchOwnObject } from '../../kube/own-object';
import { getIfExists, resourcePath } from '../../kube/requests';
import { modeIn, MODES, type Policy } from '../../policy/policy';
import { parseJson } from '../../util/json';
import { shortDigest } from '../../util/text';
import { MINUTE, SECOND } from '../../util/time';

export const RUNS_NAME = 'release-guard-runs';

/** How often a ready replica notes that it is still there. */
export const BEAT_INTERVAL = MINUTE;
/** One beat may fail or come late. A replica that is silent for longer counts as gone. */
export const MAX_SILENCE = 2.5 * BEAT_INTERVAL;

const VERSION = 1;
const DIGEST_LENGTH = 12;
/** A policy may name any number of namespaces, and every run repeats them. */
const MAX_NAMESPACES = 200;

const TREATMENTS = [...MODES, 'exempt'] as const;
/** What a policy says about a namespace. */
export type Treatment = (typeof TREATMENTS)[number];

const POLICY_SUMMARY = v.object({
  /** The start of the SHA-256 of the policy's text. */
  digest: v.string(),
  mode: v.picklist(MODES),
  /** The namespaces for which `mode` does not hold. */
  exceptions: v.array(v.tuple([v.string(), v.picklist(TREATMENTS)])),
  /** How many more of those there are. */
  unlisted: v.number(),
});
export type PolicySummary = v.InferOutput<typeof POLICY_SUMMARY>;

const storedTime = v.pipe(v.string(), v.transform(Date.parse), v.number());

const RUN = v.object({
  from: storedTime,
  /** The last moment at which the replica is known to have been ready. */
  until: storedTime,
  /** Whether the replica itself ended the run at `until`. One that crashes cannot. */
  ended: v.boolean(),
  /** Whether both webhook configurations were there. Without them, requests pass the guard by. */
  registered: v.boolean(),
  /** Whether their rules or selectors left out some kinds or namespaces. Absent if unknown. */
  narrowed: v.optional(v.boolean()),
  /** Why the replica could not store its decisions. Absent if it could. */
  unstored: v.optional(v.string()),
  /** Whether it signs them. Earlier versions did not. */
  seals: v.optional(v.boolean()),
  policy: POLICY_SUMMARY,
  /** How long the replica keeps stored decisions, in milliseconds. */
  retention: v.number(),
});

/** A stretch of time in which one replica was ready, and nothing about it changed. */
export type Run = v.InferOutput<typeof RUN>;

const STORED_RUN = v.object({ v: v.literal(VERSION), ...RUN.entries });

export function summarisePolicy(policy: Policy, text: string): PolicySummary {
  const exempt = new Set(policy.exempt.namespaces);
  const named = new Set([...exempt, ...policy.namespaceModes.keys()]);
  const exceptions = [...named]
    .map((name): [string, Treatment] => [name, exempt.has(name) ? 'exempt' : modeIn(policy, name)])
    .filter(([, treatment]) => treatment !== policy.mode);
  return {
    digest: shortDigest(text, DIGEST_LENGTH),
    mode: policy.mode,
    exceptions: exceptions.slice(0, MAX_NAMESPACES),
    unlisted: Math.max(0, exceptions.length - MAX_NAMESPACES),
  };
}

/** How long decisions are kept, according to the latest run. */
export function retentionOf(runs: Run[] = []): number | undefined {
  return runs.toSorted((left, right) => right.until - left.until)[0]?.retention;
}

export function writeRun(run: Run): string {
  const from = new Date(run.from).toISOString();
  const until = new Date(run.until).toISOString();
  return JSON.stringify({ v: VERSION, ...run, from, until });
}

/** Undefined if the text is damaged, or is of a later version. */
export function readRun(text: string): Run | undefined {
  const result = v.safeParse(STORED_RUN, parseJson(text));
  if (!result.success) return undefined;
  const { v: _version, ...run } = result.output;
  return run;
}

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
