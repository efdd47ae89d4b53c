/** Reads what `helm template`, `helm get` or a dry run printed. */
import { UserError } from '../../../util/errors';
import { corrupt, UnreadableError } from './limits';
import { splitDocuments } from './manifest';
import { parseAnnotation, parseDocument } from './manifest-parse';
import type { Payload } from './payload';

const SECTION_HEADING = /^(HOOKS|MANIFEST):[ \t]*$/gm;
const OBJECT_START = /^(["']?(apiVersion|kind)["']? *:| *\{)/m;
const CHART_CRD = /^# Source: [^/\n]+\/(charts\/[^/\n]+\/)*crds\//m;

function withoutNotes(text: string): string {
  const body = text
    .slice(Math.max(0, text.search(SECTION_HEADING)))
    .replace(SECTION_HEADING, '---');
  const manifest = body.slice(0, /^NOTES:[ \t]*$/m.exec(body)?.index);
  // Before the first separator Helm may print warnings, or what it pulled.
  const start = manifest.search(/^---/m);
  return start > 0 && !OBJECT_START.test(manifest.slice(0, start))
    ? manifest.slice(start)
    : manifest;
}

/** Throws unless the document holds whole objects, or is an empty list. */
function requireObjects(document: string): void {
  const entries = parseDocument(document);
  const isEmptyList = /^items:/m.test(document);
  if (entries.length ? entries.some((entry) => !entry.apiVersion) : !isEmptyList)
    throw corrupt('is not an object with an apiVersion, a kind and a name');
}

/** Empty for a document that is not a hook. */
function hookEventsOf(document: string): string[] {
  return parseAnnotation(document, 'helm.sh/hook')
    .toLowerCase()
    .split(',')
    .map((event) => event.trim().replace('test-success', 'test'))
    .filter(Boolean);
}

/** Stricter than the reader of stored records: Helm has not checked this text, and a skipped object would look dropped. */
export function readRendered(text: string, source: string): Pick<Payload, 'manifest' | 'hooks'> {
  const objects: string[] = [];
  const hooks: Payload['hooks'] = [];
  let searchFrom = 0;
  for (const document of splitDocuments(withoutNotes(text))) {
    searchFrom = Math.max(searchFrom, text.indexOf(document, searchFrom));
    if (!/^\s*[^\s#]/m.test(document) || CHART_CRD.test(document)) continue;
    try {
      requireObjects(document);
      const events = hookEventsOf(document);
      if (events.length) hooks.push({ manifest: document, events });
      else objects.push(document);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      throw new UserError(
        `in ${source}, the document that starts at line ${text.slice(0, searchFrom).split('\n').length} ${error.message}`,
      );
    }
  }
  if (!objects.length && !hooks.length)
    throw new UserError(
      `${source} holds no object. If helm template failed, mend that first; to drop everything, use --uninstall`,
    );
  return { manifest: objects.join('\n---\n'), hooks };
}
