import type { Api, CallOptions, Query, WatchEvent } from '../../../kube/api';
import type { Follower } from '../../../kube/list-watch';
import { OWN_OWNER_LABEL } from '../../../kube/own-object';
import { getIfExists, listPages, resourcePath } from '../../../kube/requests';
import type { Problem } from '../../../model/inventory';
import type { KubeObject } from '../../../model/objects';
import { mapParallel } from '../../../util/parallel';
import { forEachInTurns, Turns } from '../../../util/turns';
import type { Content } from '../format/content';
import {
  addressOf,
  type Driver,
  readHeader,
  type RecordAddress,
  type RecordHeader,
  recordName,
} from '../format/record';
import type { History } from '../model/history';
import type { Releases } from '../model/releases';
import { type Revision, wasRead } from '../model/revisions';
import { Backlog, type FailureListener } from './backlog';
import { fetchContent } from './chunks';
import { slowRelease, type SlowRelease } from './slow-releases';

/** A record is at most 1 MiB, which bounds what a page can take in memory. */
const RECORDS_PER_PAGE = 40;
const HEADERS_PER_PAGE = 500;
const PARALLEL_READS = 4;

interface Listing {
  /** What it adds to the label selector. */
  narrowing: string;
  hasPayloads: boolean;
}

/** Every deployed record must be read, and few of the others. */
const FIRST_LISTINGS: Listing[] = [
  { narrowing: ',status=deployed', hasPayloads: true },
  { narrowing: ',status!=deployed', hasPayloads: false },
];
/** Once most records are known, the headers show which few have changed. */
const LATER_LISTINGS: Listing[] = [{ narrowing: '', hasPayloads: false }];

export interface LoaderOptions {
  recordOwners: string[];
  /** Load this storage namespace alone. */
  namespace?: string;
  /** Whether a list that is a little behind will do, as it does when a watch follows the load. */
  mayLag?: () => boolean;
  onListed?: (record: KubeObject) => void;
  /** Hears of a read that failed after the first load, and will be tried again. */
  onFailure?: FailureListener;
  onUnreadable?: (address: RecordAddress, problem: Problem) => void;
  onProgress?: () => void;
}

export function recordPath(address: RecordAddress): string {
  return resourcePath('v1', address.driver, address.storageNamespace, recordName(address));
}

function payloadSize({ data = {} }: KubeObject): number {
  return Object.values(data).reduce((sum, text) => sum + text.length, 0);
}

/** A rewrite leaves a record's objects as they were, though it may be unreadable for a moment. */
function contentToKeep(
  known: Revision | undefined,
  header: RecordHeader,
  content: Content | undefined,
): Content | undefined {
  const code = content?.problem?.code;
  if (code !== 'incomplete' && code !== 'no-memory') return content;
  if (!known?.content || known.content.problem) return content;
  return known.header.uid === header.uid ? known.content : content;
}

/** Brings one storage driver's records into the releases, by list or by event. */
export class RecordLoader implements Follower {
  readonly path: string;
  readonly query: Query;
  private readonly selector: string;
  private readonly backlog = new Backlog((...args) => this.options.onFailure?.(...args));
  private hasStarted = false;
  private hasLoaded = false;
  /** Goes up when the reads under way are abandoned. */
  private generation = 0;

  constructor(
    private readonly api: Api,
    private readonly driver: Driver,
    private readonly releases: Releases,
    private readonly options: LoaderOptions,
  ) {
    this.path = resourcePath('v1', driver, options.namespace);
    this.selector = `owner in (${[...options.recordOwners, OWN_OWNER_LABEL].join(',')})`;
    this.query = { labelSelector: this.selector };
  }

  async load(): Promise<bigint> {
    const isRepeat = this.hasLoaded || (this.hasStarted && this.releases.roughCount > 0);
    this.hasStarted = true;
    this.abandonReads();
    const listings = isRepeat ? LATER_LISTINGS : FIRST_LISTINGS;
    const seen = new Set<Revision | undefined>();
    const versions = await mapParallel(listings, listings.length, (listing) =>
      this.list(listing, seen),
    );

    const histories = this.releases.all().filter(({ address }) => address.driver === this.driver);
    const revisions = histories.flatMap((history) => history.revisions);
    await forEachInTurns(revisions, (revision) => {
      if (!seen.has(revision)) this.releases.remove(revision.header, Date.now());
      // Its missing chunk may have come while nobody was watching.
      else if (isRepeat && revision.content?.problem?.code === 'incomplete') {
        revision.isOutdated = true;
      }
    });
    const turns = new Turns();
    await mapParallel(histories, PARALLEL_READS, async (history) => {
      if (turns.isOver) await turns.next();
      // Nothing is judged before the first load has ended, so that one can wait for every release.
      await (this.hasLoaded ? this.completeOrSetAside(history) : this.complete(history));
    });
    this.hasLoaded = true;
    // A record may have moved between the lists. Replaying events from the older one mends that.
    return versions.reduce((oldest, version) => (version < oldest ? version : oldest));
  }

  async accept({ type, object }: WatchEvent): Promise<void> {
    const address = addressOf(this.driver, object.metadata.namespace, object.metadata.name);
    if (address) await this.acceptRecord(address, object, type === 'DELETED');
    else if (type !== 'DELETED') await this.acceptChunk(object);
    // A barrier's event comes here too, so a fresh verdict never rests on a needless skip.
    for (const history of this.releases.takeThoseWithRoom(this.driver, Date.now())) {
      if (!this.backlog.has(history.address)) await this.completeOrSetAside(history);
    }
  }

  abandonReads(): void {
    this.generation++;
    this.backlog.drop();
  }

  slowReleases(): SlowRelease[] {
    return this.backlog.all.map((queue) => slowRelease(queue, this.releases));
  }

  /** The records that exist as far as the events have told, but for those of slow releases. */
  knownUids(): string[] {
    return this.releases
      .all()
      .filter(({ address }) => address.driver === this.driver && !this.backlog.has(address))
      .flatMap(({ revisions }) => revisions.map(({ header }) => header.uid));
  }

  private acceptRecord(
    address: RecordAddress,
    record: KubeObject,
    isDeleted: boolean,
  ): Promise<void> {
    const header = isDeleted ? undefined : readHeader(this.driver, record.metadata);
    const run = async (): Promise<void> => {
      const history = header ? await this.put(header, record) : await this.remove(address, record);
      if (history) await this.complete(history);
    };
    return this.backlog.add(address, { run, header, bytes: payloadSize(record) });
  }

  /** The event is the last chance to read a record that an operation may be about to work from. */
  private async remove(address: RecordAddress, record: KubeObject): Promise<History | undefined> {
    const known = this.releases.find(address);
    const isLatest = known === this.releases.historyAt(address)?.latest;
    const isNeeded = known && !known.content && (isLatest || !wasRead(known));
    const content = isNeeded ? await this.decode(known.header, record) : undefined;
    return this.releases.remove(address, Date.now(), content);
  }

  /** Chunks are written after their index, which may have been read too early. */
  private async acceptChunk({ metadata }: KubeObject): Promise<void> {
    const index = addressOf(this.driver, metadata.namespace, metadata.labels?.key);
    if (index) await this.backlog.add(index, { run: () => this.readAgainIfUnreadable(index) });
  }

  private async readAgainIfUnreadable(address: RecordAddress): Promise<void> {
    const revision = this.releases.find(address);
    if (revision?.content?.problem) await this.read(revision);
    const history = this.releases.historyAt(address);
    if (history) await this.complete(history);
  }

  private async list(listing: Listing, seen: Set<Revision | undefined>): Promise<bigint> {
    const options: CallOptions = {
      query: { labelSelector: this.selector + listing.narrowing },
      metadataOnly: listing.hasPayloads ? undefined : 'list',
    };
    const turns = new Turns();
    const take = async (record: KubeObject): Promise<void> => {
      if (turns.isOver) await turns.next();
      const header = readHeader(this.driver, record.metadata);
      if (!header) return;
      const history = await this.put(header, listing.hasPayloads ? record : undefined);
      seen.add(history.find(header.version));
      this.options.onListed?.(record);
      this.options.onProgress?.();
    };
    if (this.options.mayLag?.()) return BigInt(await this.api.listCached(this.path, options, take));

    const pageSize = listing.hasPayloads ? RECORDS_PER_PAGE : HEADERS_PER_PAGE;
    let version = '0';
    for await (const page of listPages(this.api, this.path, { ...options, pageSize })) {
      for (const record of page.items) await take(record);
      version = page.metadata.resourceVersion;
    }
    return BigInt(version);
  }

  private async put(header: RecordHeader, record: KubeObject | undefined): Promise<History> {
    // These seldom matter. One that does is read when its history is completed.
    const isPast = header.status === 'superseded' || header.status === 'uninstalled';
    const content = record && !isPast ? await this.decode(header, record) : undefined;
    return this.store(header, content);
  }

  private decode(header: RecordHeader, record: KubeObject): Promise<Content> {
    return this.unlessAbandoned(fetchContent(this.api, header, record));
  }

  /** What was read for an event from before a list must not overwrite what the list has found. */
  private async unlessAbandoned<Result>(reading: Promise<Result>): Promise<Result> {
    const { generation } = this;
    const result = await reading;
    if (generation !== this.generation) throw new Error('the read was abandoned');
    return result;
  }

  private store(header: RecordHeader, content: Content | undefined): History {
    const known = this.releases.find(header);
    const knownProblem = known?.content?.problem;
    const history = this.releases.put(header, contentToKeep(known, header, content), Date.now());
    const problem = history.find(header.version)?.content?.problem;
    const isNews = problem && problem.message !== knownProblem?.message;
    if (isNews) this.options.onUnreadable?.(header, problem);
    return history;
  }

  private completeOrSetAside(history: History): Promise<void> {
    return this.backlog.add(history.address, { run: () => this.complete(history) });
  }

  private async complete(history: History): Promise<void> {
    await this.readAll(() => history.unread());
    // An owner's prune can pass from here on. Any other delete waits for the past at a barrier.
    this.releases.publish(history);
    await this.readAll(() => [...history.unread(), ...history.unreadPast()]);
    this.releases.publish(history);
  }

  /** Each read can change which revisions are wanted, so they are read one at a time. */
  private async readAll(wanted: () => Revision[]): Promise<void> {
    for (let [next] = wanted(); next; [next] = wanted()) await this.read(next);
  }

  /** It takes only the content, because the status must change in the order of the events. */
  private async read({ header }: Revision): Promise<History | undefined> {
    const record = await this.unlessAbandoned(getIfExists(this.api, recordPath(header)));
    if (!record) return this.releases.remove(header, Date.now());
    return this.store(header, await this.decode(header, record));
  }
}
