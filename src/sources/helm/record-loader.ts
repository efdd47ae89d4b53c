import { SURRENDERS_NAME } from '../../model/names';
import type { KubeObject } from '../../model/objects';
import { mapParallel } from '../../util/parallel';
import { type Content, readContent } from './formats/content';
import { type ChunkSource, MISSING_CHUNK } from './formats/payload';
import {
  addressOf,
  type Driver,
  readHeader,
  type RecordAddress,
  type RecordHeader,
  recordName,
} from './formats/record';
import type { Api, WatchEvent } from '../../kube/api';
import { getIfExists, ignoring, listPages, resourcePath } from '../../kube/requests';
import type { History, Revision } from './history';
import type { Ledger } from '../../ledger/ledger';
import { OWN_RECORD_OWNER } from '../../kube/own-object';
import { readSurrenders } from '../../webhook/notebook';

/** A record is at most 1 MiB, which bounds what a page can take in memory. */
const RECORDS_PER_PAGE = 40;
const HEADERS_PER_PAGE = 500;
const PARALLEL_READS = 4;

export interface LoaderOptions {
  guardNamespace: string;
  recordOwners: string[];
  /** Load this storage namespace alone. */
  namespace?: string;
  /** A watch follows the load, so a list that is a little behind will do. */
  mayLag?: boolean;
  onUnreadable?: (address: RecordAddress, problem: string) => void;
  onProgress?: () => void;
}

export function recordPath(address: RecordAddress): string {
  return resourcePath('v1', address.driver, address.storageNamespace, recordName(address));
}

export function chunksIn(api: Api, namespace: string): ChunkSource {
  return (name) => getIfExists(api, resourcePath('v1', 'secrets', namespace, name));
}

/** A rewrite replaces a record's chunks one by one, and leaves its objects as they were. */
function contentToKeep(
  known: Revision | undefined,
  header: RecordHeader,
  content: Content | undefined,
): Content | undefined {
  if (content?.problem !== MISSING_CHUNK) return content;
  if (!known?.content || known.content.problem) return content;
  return known.header.uid === header.uid ? known.content : content;
}

/** Brings one storage driver's records into the ledger, by list or by event. */
export class RecordLoader {
  readonly path: string;
  readonly selector: string;
  private hasStarted = false;

  constructor(
    private readonly api: Api,
    readonly driver: Driver,
    private readonly ledger: Ledger,
    private readonly options: LoaderOptions,
  ) {
    this.path = resourcePath('v1', driver, options.namespace);
    this.selector = `owner in (${[...options.recordOwners, OWN_RECORD_OWNER].join(',')})`;
  }

  /** Returns the resource version of its oldest list: replaying events from there mends whatever raced a write. */
  async load(): Promise<bigint> {
    const seen = new Set<Revision | undefined>();
    // At first every deployed record is needed; later, only those that changed or that a broken first load did not get to.
    const isRepeat = this.hasStarted && this.ledger.records.histories.size > 0;
    const lists: [narrowing: string, whole: boolean][] = isRepeat
      ? [['', false]]
      : [
          [',status=deployed', true],
          [',status!=deployed', false],
        ];
    this.hasStarted = true;
    const versions = await mapParallel(lists, lists.length, ([narrowing, whole]) =>
      this.list(narrowing, whole, seen),
    );
    const histories = [...this.ledger.records.histories.values()].filter(
      (history) => history.driver === this.driver,
    );
    for (const revision of histories.flatMap((history) => history.revisions)) {
      if (!seen.has(revision)) this.ledger.records.remove(revision.header, Date.now());
    }
    await mapParallel(histories, PARALLEL_READS, (history) => this.complete(history));
    if (this.driver === 'configmaps') {
      const path = resourcePath('v1', 'configmaps', this.options.guardNamespace, SURRENDERS_NAME);
      this.ledger.surrenders = readSurrenders(
        await ignoring([403, 404], this.api.call('GET', path)),
      );
    }
    return versions.reduce((oldest, version) => (version < oldest ? version : oldest));
  }

  async accept({ type, object }: WatchEvent): Promise<void> {
    const { namespace, name } = object.metadata;
    const address = addressOf(this.driver, namespace, name);
    if (
      this.driver === 'configmaps' &&
      name === SURRENDERS_NAME &&
      namespace === this.options.guardNamespace
    ) {
      this.ledger.surrenders = readSurrenders(type === 'DELETED' ? undefined : object);
    } else if (!address) {
      if (type !== 'DELETED') await this.acceptChunk(object);
    } else {
      const header = type === 'DELETED' ? undefined : readHeader(this.driver, object.metadata);
      const history = header
        ? await this.put(header, object)
        : this.ledger.records.remove(address, Date.now());
      if (history) await this.complete(history);
    }
  }

  /** Chunks are written after their index, which may have been read too early. */
  private async acceptChunk({ metadata }: KubeObject): Promise<void> {
    const index = addressOf(this.driver, metadata.namespace, metadata.labels?.key);
    const revision = index && this.ledger.records.find(index);
    if (revision?.content?.problem) await this.read(revision);
  }

  private async list(
    narrowing: string,
    whole: boolean,
    seen: Set<Revision | undefined>,
  ): Promise<bigint> {
    const options = {
      query: { labelSelector: this.selector + narrowing },
      metadataOnly: whole ? undefined : ('list' as const),
    };
    const take = async (record: KubeObject): Promise<void> => {
      const header = readHeader(this.driver, record.metadata);
      if (!header) return;
      seen.add((await this.put(header, whole ? record : undefined)).find(header.version));
      this.options.onProgress?.();
    };
    if (this.options.mayLag) return BigInt(await this.api.listCached(this.path, options, take));
    let version = '0';
    for await (const page of listPages(
      this.api,
      this.path,
      whole ? RECORDS_PER_PAGE : HEADERS_PER_PAGE,
      options,
    )) {
      for (const record of page.items) await take(record);
      version = page.metadata.resourceVersion;
    }
    return BigInt(version);
  }

  private async put(header: RecordHeader, record: KubeObject | undefined): Promise<History> {
    const isPast = header.status === 'superseded' || header.status === 'uninstalled';
    return this.store(
      header,
      record && !isPast
        ? await readContent(header, record, chunksIn(this.api, header.storageNamespace))
        : undefined,
    );
  }

  private store(header: RecordHeader, content: Content | undefined): History {
    const known = this.ledger.records.find(header);
    const knownProblem = known?.content?.problem;
    const kept = contentToKeep(known, header, content);
    const history = this.ledger.records.put(header, kept, Date.now());
    const problem = history.find(header.version)?.content?.problem;
    if (problem && problem !== knownProblem) this.options.onUnreadable?.(header, problem);
    return history;
  }

  private async complete(history: History): Promise<void> {
    for (
      let [next] = this.ledger.records.unread(history);
      next;
      [next] = this.ledger.records.unread(history)
    )
      await this.read(next);
  }

  /** Takes only the content: the status must change in the order of the events. */
  private async read({ header }: Revision): Promise<void> {
    const record = await getIfExists(this.api, recordPath(header));
    if (record)
      this.store(
        header,
        await readContent(header, record, chunksIn(this.api, header.storageNamespace)),
      );
    else this.ledger.records.remove(header, Date.now());
  }
}
