/**
 * A copy that shares no memory with the original. In V8 a slice keeps the whole string that it was
 * cut from alive, so a name cut from a manifest would keep the manifest, secrets and all.
 */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}
