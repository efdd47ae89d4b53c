const MAX_SHARED_STRINGS = 20_000;
const sharedStrings = new Map<string, string>();

/** A slice of a string keeps the whole manifest alive, secrets and all; a copy does not. */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** One copy of a string that many objects repeat. */
export function shared(text: string): string {
  let known = sharedStrings.get(text);
  if (known === undefined) {
    if (sharedStrings.size >= MAX_SHARED_STRINGS) sharedStrings.clear();
    known = detached(text);
    sharedStrings.set(known, known);
  }
  return known;
}
