/**
 * A signature shows that a decision was not edited, but not that none is missing. So the guard
 * keeps a register of what it has stored and removed. Nothing here does I/O.
 *
 * The register is a chain of pages. Only the newest, the head, ever changes, and it is signed. Each
 * page names the digest of the one before, so the head's signature covers them all.
 */
import * as v from 'valibot';
import { groupBy } from '../../util/groups';
import { DAY } from '../../util/time';
import type { StoredDecision } from '../stored-decision';
import { digestOf } from './signing';

export const PAGE_SIZE = 200;
/** Past this many, evictions are counted without their namespace. */
const MAX_EVICTION_COUNTS = 200;
const MAX_BREAKS = 20;

const LINE = v.object({
  id: v.string(),
  /** Of all in the decision that a repeat leaves as it is. */
  digest: v.string(),
  first: v.number(),
  last: v.number(),
  count: v.number(),
  /** The guard itself has removed the decision, as it was at `last`. */
  isRemoved: v.optional(v.boolean()),
});
export type Line = v.InferOutput<typeof LINE>;

export const PAGE = v.object({ number: v.number(), previous: v.string(), lines: v.array(LINE) });
export type Page = v.InferOutput<typeof PAGE>;

const EVICTED = v.object({
  /** Absent if it stands for several. */
  namespace: v.optional(v.string()),
  from: v.number(),
  until: v.number(),
  count: v.number(),
  /** How many of them were refusals or losses. */
  grave: v.number(),
});
/** Decisions of one namespace and day that the limits removed before they had expired. */
export type Evicted = v.InferOutput<typeof EVICTED>;

export const HEAD = v.object({
  ...PAGE.entries,
  /** It grows with each write, so that an older head can be told from a newer one. */
  revision: v.number(),
  at: v.number(),
  /** The number of the oldest page that is still kept. */
  oldest: v.number(),
  /** When the key was made. No decision from before then is signed. */
  since: v.number(),
  retention: v.number(),
  evicted: v.array(EVICTED),
  /** Each time that the guard found its register changed by someone else. */
  breaks: v.array(v.object({ at: v.number(), cause: v.string() })),
});
export type Head = v.InferOutput<typeof HEAD>;

export const SEAL = v.object({
  v: v.literal(1),
  at: v.string(),
  revision: v.number(),
  page: v.number(),
  lines: v.number(),
  digest: v.string(),
  retention: v.number(),
  publicKey: v.string(),
});
/** It stands for the whole register at one moment, and is what an auditor keeps. */
export type Seal = v.InferOutput<typeof SEAL>;

export function lineOf({ count, firstSeen, lastSeen, recent: _, ...rest }: StoredDecision): Line {
  const [first, last] = [Date.parse(firstSeen), Date.parse(lastSeen)];
  return { id: rest.id, digest: digestOf(rest), first, last, count };
}

/** Whether `now` is what was registered, or that with more repeats. */
export function isContinuedBy(registered: Line, now: Line | undefined): boolean {
  if (!now) return false;
  const hasTimes = now.first <= registered.first && now.last >= registered.last;
  return now.digest === registered.digest && now.count >= registered.count && hasTimes;
}

/** It leaves out the counts, which change in the head after a seal has been given out. */
export function digestOfFirst(count: number, { previous, lines }: Page): string {
  const fixed = lines
    .slice(0, count)
    .map((line) => [line.id, line.digest, line.first, line.isRemoved]);
  return digestOf([previous, fixed]);
}

export function sealOf(head: Head, publicKey: string): Seal {
  const { revision, number: page, retention } = head;
  const lines = head.lines.length;
  const at = new Date(head.at).toISOString();
  return {
    v: 1,
    at,
    revision,
    page,
    lines,
    digest: digestOfFirst(lines, head),
    retention,
    publicKey,
  };
}

export function pageOf({ number, previous, lines }: Page): Page {
  return { number, previous, lines };
}

export function emptyHead(since: number): Head {
  const page = { number: 0, previous: '', lines: [] };
  return { ...page, revision: 0, at: 0, oldest: 0, since, retention: 0, evicted: [], breaks: [] };
}

/** The head that follows a full one. */
export function turnPage(head: Head): Head {
  return { ...head, number: head.number + 1, previous: digestOf(pageOf(head)), lines: [] };
}

/** A repeat changes its decision's line in the head, so that a loop does not fill pages. */
export function withLines(head: Head, added: Line[]): Head {
  const keyOf = (line: Line): string => [line.id, line.digest, line.first, line.isRemoved].join();
  const lines = new Map(head.lines.map((line) => [keyOf(line), line]));
  for (const line of added) {
    const { count = 0, last = 0 } = lines.get(keyOf(line)) ?? {};
    const grown = { count: Math.max(count, line.count), last: Math.max(last, line.last) };
    lines.set(keyOf(line), { ...line, ...grown });
  }
  return { ...head, lines: [...lines.values()] };
}

export function withBreak(head: Head, at: number, cause: string): Head {
  return { ...head, breaks: [...head.breaks, { at, cause }].slice(-MAX_BREAKS) };
}

function summed(counts: Evicted[], namespace: string | undefined): Evicted {
  return counts.reduce((sum, one) => ({
    namespace,
    from: Math.min(sum.from, one.from),
    until: Math.max(sum.until, one.until),
    count: sum.count + one.count,
    grave: sum.grave + one.grave,
  }));
}

export function withEvicted(head: Head, added: Evicted[]): Head {
  const byPlace = groupBy([...head.evicted, ...added], ({ namespace, until }) =>
    JSON.stringify([namespace, Math.floor(until / DAY)]),
  );
  const all = [...byPlace.values()].map((counts) => summed(counts, counts[0]?.namespace));
  const surplus = all.splice(0, Math.max(0, all.length - MAX_EVICTION_COUNTS));
  return { ...head, evicted: surplus.length > 0 ? [summed(surplus, undefined), ...all] : all };
}

/**
 * The lines whose decisions must be there. Replicas register in any order, so a removal counts by
 * the time of the decision's last repeat, and not by its place.
 */
export function standingLines(lines: Line[], removals: Line[] = lines): Line[] {
  const removedUntil = new Map<string, number>();
  for (const { id, last } of removals.filter((line) => line.isRemoved)) {
    removedUntil.set(id, Math.max(last, removedUntil.get(id) ?? 0));
  }
  return lines.filter((line) => !line.isRemoved && line.last > (removedUntil.get(line.id) ?? 0));
}

/** The pages before the head, oldest first, as far back as the chain is whole. */
export function chainOf(head: Head, stored: Page[]): { pages: Page[]; isWhole: boolean } {
  const byDigest = new Map(stored.map((page) => [digestOf(pageOf(page)), page]));
  const pages: Page[] = [];
  for (let later: Page = head; later.number > head.oldest;) {
    const page = byDigest.get(later.previous);
    if (!page) return { pages, isWhole: false };
    pages.unshift(page);
    later = page;
  }
  return { pages, isWhole: true };
}

/** Gives up the oldest page. What still counts of it moves to the head. */
export function withoutOldest(head: Head, [oldest, ...later]: [Page, ...Page[]]): Head {
  const others = [...later, head].flatMap((page) => page.lines);
  const standing = standingLines(oldest.lines, [...oldest.lines, ...others]);
  const stillListed = new Set(others.filter((line) => !line.isRemoved).map(({ id }) => id));
  const removals = oldest.lines.filter((line) => line.isRemoved && stillListed.has(line.id));
  return withLines({ ...head, oldest: oldest.number + 1 }, [...standing, ...removals]);
}
