import type { Problem } from '../../../model/inventory';
import { memory, MIB } from '../../../util/memory';
import { Turns } from '../../../util/turns';
import {
  MAX_DOCUMENTS,
  MAX_NAME_LENGTH,
  MAX_OBJECTS_PER_RECORD,
  MAX_PARSED_DOCUMENT_MIB,
  MAX_PARSED_TOTAL_MIB,
  noMemory,
  overLimit,
  UnreadableError,
} from './limits';
import { type ManifestEntry, parseDocument } from './manifest-parse';
import { scanDocument } from './manifest-scan';

/** At worst, as in `[{},{},{}]`. */
const PARSED_BYTES_PER_CHARACTER = 24;

/** Where the next line that starts with `---` is, or -1. `lineStart` is the start of a line. */
function findSeparator(manifest: string, lineStart: number): number {
  if (manifest.startsWith('---', lineStart)) return lineStart;
  const lineBreak = manifest.indexOf('\n---', lineStart);
  return lineBreak < 0 ? -1 : lineBreak + 1;
}

/** Splits as Kubernetes does: at every line that starts with `---`, whatever surrounds it. */
export function* splitDocuments(manifest: string): Generator<string> {
  let start = 0;
  while (start < manifest.length) {
    const separator = findSeparator(manifest, start);
    if (separator < 0) {
      yield manifest.slice(start);
      return;
    }
    if (separator > start) yield manifest.slice(start, separator);
    const lineEnd = manifest.indexOf('\n', separator);
    start = lineEnd < 0 ? manifest.length : lineEnd + 1;
  }
}

function hasLongName(entry: ManifestEntry): boolean {
  const { apiVersion, kind, namespace, name, trackers = [], finalizers = [] } = entry;
  const names = [apiVersion, kind, namespace, name, ...trackers, ...finalizers];
  return names.some((text) => text.length > MAX_NAME_LENGTH);
}

/** Reads the manifests of one record, which share its limits. */
export class ManifestReader {
  /** The first document that could not be read. The others still count. */
  problem: Problem | undefined;
  private documents = 0;
  private objects = 0;
  private parsedCharacters = 0;
  private readonly turns = new Turns();

  async read(manifest: string): Promise<ManifestEntry[]> {
    const entries: ManifestEntry[] = [];
    for (const document of splitDocuments(manifest)) {
      this.documents++;
      if (this.documents > MAX_DOCUMENTS) {
        throw overLimit(`it has more than ${MAX_DOCUMENTS} documents`);
      }
      const found = scanDocument(document) ?? this.parse(document);
      this.objects += found.length;
      if (this.objects > MAX_OBJECTS_PER_RECORD) {
        throw overLimit(`it lists more than ${MAX_OBJECTS_PER_RECORD} objects`);
      }
      if (found.some(hasLongName)) {
        throw overLimit(`it lists a name of more than ${MAX_NAME_LENGTH} characters`);
      }
      entries.push(...found);
      if (this.turns.isOver) await this.turns.next();
    }
    return entries;
  }

  private parse(document: string): ManifestEntry[] {
    try {
      if (document.length > MAX_PARSED_DOCUMENT_MIB * MIB) {
        throw overLimit(`is larger than ${MAX_PARSED_DOCUMENT_MIB} MiB`);
      }
      this.parsedCharacters += document.length;
      if (this.parsedCharacters > MAX_PARSED_TOTAL_MIB * MIB) {
        throw overLimit(`comes after ${MAX_PARSED_TOTAL_MIB} MiB of unusual YAML`);
      }
      if (!memory.hasRoomFor(document.length * PARSED_BYTES_PER_CHARACTER)) {
        throw noMemory('needs more memory than the guard has left');
      }
      return parseDocument(document);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      this.problem ??= { code: error.code, message: `document ${this.documents} ${error.message}` };
      return [];
    }
  }
}
