/** Reads what `helm template`, `helm get` or a dry run printed. */
import { UserError } from '../../util/errors';
import { corrupt, UnreadableError } from '../../sources/helm/format/limits';
import { splitDocuments } from '../../sources/helm/format/manifest';
import { parseAnnotation, parseDocument } from '../../sources/helm/format/manifest-parse';
import type { Payload } from '../../sources/helm/format/payload';

const SECTION_HEADING = /^(HOOKS|MANIFEST):[ \t]*$/gm;
const OBJECT_START = /^(["']?(apiVersion|kind)["']? *:| *\{)/m;
const NOTES_HEADING = /^NOTES:[ \t]*$/m;
const LINE_WITH_CONTENT = /^\s*[^\s#]/m;
/** Helm installs the files in a chart's `crds/` folder, but they are no part of the release. */
const CHART_CRD = /^# Source: [^/\n]+\/(charts\/[^/\n]+\/)*crds\//m;

/** A dry run prints a summary, then the hooks and the manifest under headings, then notes. */
function withoutSummaryAndNotes(text: string): string {
  const start = Math.max(0, text.search(SECTION_HEADING));
  const body = text.slice(start).replace(SECTION_HEADING, '---');
  const end = NOTES_HEADING.exec(body)?.index ?? body.length;
  return body.slice(0, end);
}

/** Before the first separator Helm may print warnings, or what it pulled. */
function withoutPreamble(text: string): string {
  const separator = text.search(/^---/m);
  if (separator <= 0) return text;
  const startsWithObject = OBJECT_START.test(text.slice(0, separator));
  return startsWithObject ? text : text.slice(separator);
}

/** Throws unless the document holds whole objects, or is an empty list. */
function requireObjects(document: string): void {
  const entries = parseDocument(document);
  if (entries.length === 0 && /^items:/m.test(document)) return;
  if (entries.length === 0 || entries.some((entry) => !entry.apiVersion)) {
    throw corrupt('is not an object with an apiVersion, a kind and a name');
  }
}

/** Empty for a document that is not a hook. */
function hookEventsOf(document: string): string[] {
  return parseAnnotation(document, 'helm.sh/hook')
    .toLowerCase()
    .split(',')
    .map((event) => event.trim().replace('test-success', 'test'))
    .filter(Boolean);
}

/**
 * Stricter than the reader of stored records, because Helm has not checked this text, and an object
 * that was skipped would look dropped.
 */
export function readRendered(text: string, source: string): Pick<Payload, 'manifest' | 'hooks'> {
  const objects: string[] = [];
  const hooks: Payload['hooks'] = [];
  const manifest = withoutPreamble(withoutSummaryAndNotes(text));
  // Where the document starts in the user's text, for an error to name its line.
  let position = 0;
  for (const document of splitDocuments(manifest)) {
    position = Math.max(position, text.indexOf(document, position));
    if (!LINE_WITH_CONTENT.test(document) || CHART_CRD.test(document)) continue;
    try {
      requireObjects(document);
      const events = hookEventsOf(document);
      if (events.length) hooks.push({ manifest: document, events });
      else objects.push(document);
    } catch (error) {
      if (!(error instanceof UnreadableError)) throw error;
      const line = text.slice(0, position).split('\n').length;
      throw new UserError(
        `in ${source}, the document that starts at line ${line} ${error.message}`,
      );
    }
  }
  if (!objects.length && !hooks.length) {
    throw new UserError(
      `${source} holds no object. If helm template failed, mend that first; ` +
        'to drop everything, use --uninstall',
    );
  }
  return { manifest: objects.join('\n---\n'), hooks };
}
