/** The guard's notes are the keys of a ConfigMap. Each holds one note as JSON. */
import { SURRENDERS_NAME } from '../../model/names';
import type { Note } from '../../model/notes';
import { isMapping, type KubeObject, type ObjectRef } from '../../model/objects';
import { parseJson } from '../../util/json';

export function holdsNotes({ metadata }: KubeObject): boolean {
  return metadata.name === SURRENDERS_NAME;
}

function readNote(key: string, text: string): Note | undefined {
  const stored = parseJson(text);
  if (!isMapping(stored) || !isMapping(stored.object)) return undefined;
  if (typeof stored.release !== 'string') return undefined;
  const object = stored.object as unknown as ObjectRef;
  return { key, owner: stored.release, object, at: Date.parse(String(stored.at)) || 0 };
}

/** A damaged note is left out, and hides no other. */
export function readNotes(configMap: KubeObject | undefined): Map<string, Note> {
  const entries = Object.entries(configMap?.data ?? {});
  const notes = entries.flatMap(([key, text]) => readNote(key, text) ?? []);
  return new Map(notes.map((note) => [note.key, note]));
}

export function writeNote({ owner, object, at }: Note): string {
  const { group, kind, namespace, name } = object;
  return JSON.stringify({
    v: 1,
    release: owner,
    object: { group, kind, namespace, name },
    at: new Date(at).toISOString(),
  });
}
