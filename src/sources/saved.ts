import { SURRENDERS_NAME } from '../model/names';
import type { KubeObject } from '../model/objects';
import { readContent } from './helm/formats/content';
import { readHeader, type RecordHeader } from './helm/formats/record';
import type { Ledger } from '../ledger/ledger';
import { readSurrenders } from '../webhook/notebook';

/** Fills a ledger from Secrets and ConfigMaps that are at hand, with no cluster. Returns how many were records. */
export async function loadSavedRecords(
  ledger: Ledger,
  objects: KubeObject[],
  now: number,
): Promise<number> {
  const records: [RecordHeader, KubeObject][] = [];
  for (const object of objects) {
    if (object.metadata.name === SURRENDERS_NAME) ledger.surrenders = readSurrenders(object);
    const header = readHeader(
      object.kind === 'ConfigMap' ? 'configmaps' : 'secrets',
      object.metadata,
    );
    if (header) records.push([header, object]);
  }
  // Which contents matter is known only once every status is.
  for (const [header] of records) ledger.records.put(header, undefined, now);
  for (const [header, record] of records) {
    const chunkNamed = (name: string): Promise<KubeObject | undefined> =>
      Promise.resolve(
        objects.find(
          ({ metadata }) =>
            metadata.name === name && metadata.namespace === header.storageNamespace,
        ),
      );
    ledger.records.put(header, await readContent(header, record, chunkNamed), now);
  }
  return records.length;
}
