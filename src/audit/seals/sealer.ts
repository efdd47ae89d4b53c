/** Enters stored and removed decisions into the register. No verdict waits for it. */
import type { Api } from '../../kube/api';
import { getIfExists, ignoring } from '../../kube/requests';
import { messageOf } from '../../util/errors';
import { isWorthAWarning, type Log } from '../../util/log';
import { backoff, SECOND, sleep, withDeadline } from '../../util/time';
import type { RetentionLimits } from '../retention';
import { MAX_QUEUED } from '../sinks/queue';
import type { StoredDecision } from '../stored-decision';
import type { HeadWriter } from './head-writer';
import {
  chainOf,
  type Evicted,
  type Head,
  type Line,
  lineOf,
  type Page,
  PAGE_SIZE,
  withBreak,
  withEvicted,
  withLines,
  withoutOldest,
} from './register';
import {
  HEAD_NAME,
  listPageResources,
  nameOfPage,
  type PageResource,
  pagesIn,
  pagesPath,
} from './store';

/** What is stored within this time shares one seal. */
const GATHERING_TIME = 200;
const FLUSH_TIMEOUT = 3 * SECOND;
/** A decision takes a line as it is stored and one as it is removed. The rest is for floods. */
const LINES_PER_DECISION = 4;
const SPARE_PAGES = 50;

export interface Removal {
  decision: StoredDecision;
  /** Whether it is as the guard signed it. */
  isSound: boolean;
  /** Set if it has not expired. */
  early: Evicted | undefined;
}

export class Sealer {
  private readonly waiting = new Map<string, Line>();
  private sealing: Promise<void> | undefined;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
    private readonly head: HeadWriter,
    private readonly limits: RetentionLimits,
    private readonly log: Log,
  ) {}

  /** One that finds no room, or whose replica is killed, is registered by the next sweep. */
  add(decision: StoredDecision): void {
    if (this.waiting.size < MAX_QUEUED) this.waiting.set(decision.id, lineOf(decision));
    this.sealing ??= this.sealWaiting();
  }

  async flush(): Promise<void> {
    const sealing = this.sealing ?? Promise.resolve();
    await withDeadline(sealing, Date.now() + FLUSH_TIMEOUT).catch(() => undefined);
  }

  /** To be awaited before they are deleted. */
  async noteRemovals(removals: Removal[]): Promise<void> {
    const marked = removals.map(({ decision, isSound, early }) => {
      const line = { ...lineOf(decision), isRemoved: true };
      // With no time, the line excuses the absence of nothing that the guard has registered.
      return { line: isSound ? line : { ...line, last: 0 }, early };
    });
    await this.head.change(async (head) => {
      // Every replica sweeps, and each removal is counted once.
      const known = [...(await this.lastPage(head)), ...head.lines].filter((one) => one.isRemoved);
      const added = marked.filter(
        ({ line }) => !known.some(({ id, last }) => id === line.id && last >= line.last),
      );
      if (added.length === 0) return head;
      const listed = withLines(
        head,
        added.map(({ line }) => line),
      );
      return withEvicted(
        listed,
        added.flatMap(({ early }) => early ?? []),
      );
    });
  }

  /** Gives up what has expired. Returns the ids that the register has. */
  async tidy(): Promise<Set<string>> {
    let resources: PageResource[] = [];
    let pages: Page[] = [];
    const tidyOnce = async (head: Head): Promise<Head> => {
      resources = await listPageResources(this.api, this.namespace);
      const chain = chainOf(head, pagesIn(resources));
      pages = chain.pages;
      if (chain.isWhole) return this.withoutExpired(head, pages);
      const oldest = pages[0]?.number ?? head.number;
      // If another replica has just given up that page, this write meets a conflict.
      return withBreak({ ...head, oldest }, Date.now(), 'missing a page');
    };
    const head = await this.head.change(tidyOnce);
    await this.deletePagesBefore(head.oldest, resources);
    return new Set([...pages, head].flatMap(({ lines }) => lines.map(({ id }) => id)));
  }

  private async sealWaiting(): Promise<void> {
    for (let failures = 0; this.waiting.size > 0;) {
      if (this.waiting.size < PAGE_SIZE) await sleep(GATHERING_TIME);
      const lines = [...this.waiting.values()].slice(0, PAGE_SIZE);
      try {
        await this.head.change((head) => withLines(head, lines));
        const unchanged = lines.filter((line) => this.waiting.get(line.id) === line);
        for (const { id } of unchanged) this.waiting.delete(id);
        failures = 0;
      } catch (error) {
        const shouldWarn = isWorthAWarning(failures);
        if (shouldWarn) this.log.warn({ cause: messageOf(error) }, 'could not seal the trail');
        await sleep(backoff(failures++));
      }
    }
    this.sealing = undefined;
  }

  private async lastPage(head: Head): Promise<Line[]> {
    const path = pagesPath(this.namespace, nameOfPage(head.number - 1, head.previous));
    const resource = await getIfExists<PageResource>(this.api, path);
    return pagesIn(resource ? [resource] : [])[0]?.lines ?? [];
  }

  private withoutExpired(current: Head, pages: Page[]): Head {
    const expiry = Date.now() - this.limits.retention;
    const mostPages = SPARE_PAGES + (LINES_PER_DECISION * this.limits.maxRecords) / PAGE_SIZE;
    let head = current;
    for (const [index, page] of pages.entries()) {
      const isSpent = page.lines.every(({ last }) => last < expiry);
      const isSurplus = pages.length - index > mostPages;
      // What moves to the head must leave it small enough to store.
      if ((!isSpent && !isSurplus) || head.lines.length >= 5 * PAGE_SIZE) break;
      head = withoutOldest(head, [page, ...pages.slice(index + 1)]);
    }
    const evicted = head.evicted.filter(({ until }) => until >= expiry);
    const breaks = head.breaks.filter(({ at }) => at >= expiry);
    const hasExpired = evicted.length + breaks.length < head.evicted.length + head.breaks.length;
    return hasExpired ? { ...head, evicted, breaks } : head;
  }

  private async deletePagesBefore(oldest: number, all: PageResource[]): Promise<void> {
    for (const resource of all) {
      const { name } = resource.metadata;
      const [page] = pagesIn([resource]);
      if (name === HEAD_NAME || !page || page.number >= oldest) continue;
      await ignoring([404], this.api.call('DELETE', pagesPath(this.namespace, name)));
    }
  }
}
