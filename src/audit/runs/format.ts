/**
 * How the record of runs is stored: one ConfigMap, with a key for each run. Only the replica whose
 * run it is writes that key, so replicas need no leader and never conflict.
 */
import { createHash } from 'node:crypto';
import * as v from 'valibot';
import { MODES, modeIn, type Policy } from '../../policy/policy';
import { parseJson } from '../../util/json';
import { MINUTE } from '../../util/time';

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
    digest: createHash('sha256').update(text).digest('hex').slice(0, DIGEST_LENGTH),
    mode: policy.mode,
    exceptions: exceptions.slice(0, MAX_NAMESPACES),
    unlisted: Math.max(0, exceptions.length - MAX_NAMESPACES),
  };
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
