const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const COMMA = 0x2c;
const OPEN_BRACE = 0x7b;
const OPEN_BRACKET = 0x5b;

/** A parsed value costs up to 64 bytes of heap, so this many cost 64 MiB at worst. */
export const MAX_JSON_VALUES = 1_000_000;

/** Whether parsing would build too many values: 64 MiB of `{},` takes over a gigabyte. */
export function hasTooManyValues(json: Buffer): boolean {
  if (json.length <= MAX_JSON_VALUES) return false;
  let values = 0;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) {
      for (index++; index < json.length && json[index] !== QUOTE; index++) if (json[index] === BACKSLASH) index++;
    } else if ((byte === COMMA || byte === OPEN_BRACE || byte === OPEN_BRACKET) && ++values > MAX_JSON_VALUES) {
      return true;
    }
  }
  return false;
}

/** Undefined when the text is not JSON. The parser's own error quotes the input, which may be secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
