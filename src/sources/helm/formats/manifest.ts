import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Problem } from '../../../model/problem';
import {
  MAX_DOCUMENTS,
  MAX_NAME_LENGTH,
  MAX_OBJECTS_PER_RECORD,
  MAX_PARSED_DOCUMENT_MIB,
  MAX_PARSED_TOTAL_MIB,
  overLimit,
  UnreadableError,
} from './limits';
import type { ManifestEntry } from './manifest-entry';
import { parseDocument } from './manifest-parse';
import { scanDocument } from './manifest-scan';

/** Requests get a turn after this much text: about 10 ms of parsing. */
const CHARACTERS_PER_TURN = 200_000;

/** Splits as Kubernetes' reader does: at every line that starts with `---`, whatever surrounds it. */
export function* splitDocuments(manifest: string): Generator<string> {
  let start = 0;
  for (
    let dashes = manifest.indexOf('---');
    dashes >= 0;
    dashes = manifest.indexOf('---', Math.max(start, dashes + 3))
  ) {
    if (dashes > 0 && manifest[dashes - 1] !== '\n') continue;
    if (dashes > start) yield manifest.slice(start, dashes);
    start = manifest.indexOf('\n', dashes) + 1 || manifest.length;
  }
  if (start < manifest.length) yield manifest.slice(start);
}

function hasLongName({ apiVersion, kind, namespace, name, trackers = [] }: ManifestEntry): boolean {
  return [apiVersion, kind, namespace, name, ...trackers].some(
    (text) => text.length > MAX_NAME_LENGTH,
  );
}

/** Reads the manifests of one record, which share its limits. */
export class ManifestReader {
  /** The first document that could not be read. The others still count. */
  problem: Problem | undefined;
  private documents = 0;
  private objects = 0;
  private parsed = 0;
  private sinceTurn = 0;

  async read(manifest: string): Promise<ManifestEntry[]> {
    const entries: ManifestEntry[] = [];
    for (const document of splitDocuments(manifest)) {
      if (++this.documents > MAX_DOCUMENTS)
        throw overLimit(`it has more than ${MAX_DOCUMENTS} documents`);
      const found = scanDocument(document) ?? this.parse(document);
      this.objects += found.length;
      if (this.objects > MAX_OBJECTS_PER_RECORD)
        throw overLimit(`it lists more than ${MAX_OBJECTS_PER_RECORD} objects`);
      if (found.some(hasLongName))
        throw overLimit(`it lists a name of more than ${MAX_NAME_LENGTH} characters`);
      entries.push(...found);
      this.sinceTurn += document.length;
      if (this.sinceTurn > CHARACTERS_PER_TURN) {
        this.sinceTurn = 0;
        await nextTurn();
      }
    }
    return entries;
  }

  private parse(document: string): ManifestEntry[] {
    try {
      if (document.length > MAX_PARSED_DOCUMENT_MIB * 2 ** 20)
        throw overLimit(`is larger than ${MAX_PARSED_DOCUMENT_MIB} MiB`);
      this.parsed += document.length;
      if (this.parsed > MAX_PARSED_TOTAL_MIB * 2 ** 20)
        throw overLimit(`comes after ${MAX_PARSED_TOTAL_MIB} MiB of unusual YAML`);
      return parseDocument(document);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      this.problem ??= { code: error.code, message: `document ${this.documents} ${error.message}` };
      return [];
    }
  }
}
