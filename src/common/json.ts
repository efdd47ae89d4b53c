import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  COLON,
  COMMA,
  OPEN_BRACE,
  OPEN_BRACKET,
  QUOTE,
  SPACE,
} from './json-bytes';

const MAX_KEY_LENGTH = 64;

/** A parsed value costs up to 64 bytes of heap, so this many cost 64 MiB at worst. */
export const MAX_JSON_VALUES = 1_000_000;

/** The position of the quote that closes the string opened at `start`. */
function endOfString(json: Buffer, start: number): number {
  let index = start + 1;
  while (index < json.length && json[index] !== QUOTE) index += json[index] === BACKSLASH ? 2 : 1;
  return index;
}

/** Whether parsing would build too many values: 64 MiB of `{},` takes over a gigabyte. */
export function hasTooManyValues(json: Buffer): boolean {
  if (json.length <= MAX_JSON_VALUES) return false;
  let values = 0;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) index = endOfString(json, index);
    else if (
      (byte === COMMA || byte === OPEN_BRACE || byte === OPEN_BRACKET) &&
      ++values > MAX_JSON_VALUES
    )
      return true;
  }
  return false;
}

/** The bytes of some of an object's fields, found without parsing the others. Undefined if it is not one whole object. */
export function sliceFields(
  json: Buffer,
  wanted: readonly string[],
): Map<string, Buffer> | undefined {
  const fields = new Map<string, Buffer>();
  const first = json.findIndex((byte) => byte > SPACE);
  let key: string | undefined;
  let valueStart = 0;
  let depth = 0;
  for (let index = first; json[first] === OPEN_BRACE && index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) {
      const end = endOfString(json, index);
      key ??= json.toString('latin1', index + 1, Math.min(end, index + MAX_KEY_LENGTH));
      index = end;
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      depth++;
    } else if (depth > 1) {
      if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    } else if (byte === COLON) {
      valueStart = index + 1;
    } else if (byte === COMMA || byte === CLOSE_BRACE) {
      if (key !== undefined && wanted.includes(key))
        fields.set(key, json.subarray(valueStart, index));
      if (byte === CLOSE_BRACE) return fields;
      key = undefined;
    }
  }
  return undefined;
}

/** Undefined when the text is not JSON. The parser's own error quotes the input, which may be secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
