/** Looks into JSON without parsing all of it, so that a huge input cannot use up the memory. */

/** The bytes that give JSON its structure. */
export const QUOTE = 0x22;
export const BACKSLASH = 0x5c;
const COMMA = 0x2c;
export const OPEN_BRACE = 0x7b;
export const OPEN_BRACKET = 0x5b;
export const CLOSE_BRACE = 0x7d;
export const CLOSE_BRACKET = 0x5d;
const COLON = 0x3a;
const SPACE = 0x20;

const MAX_KEY_LENGTH = 64;

/** In the heap, at worst. */
const BYTES_PER_VALUE = 64;
export const MAX_JSON_VALUES = 1_000_000;
/** Most JSON is smaller than this, and costs too little to be worth a second pass. */
const MAX_UNCOUNTED_BYTES = 128 * 1024;

/** The position of the quote that closes the string opened at `start`. */
function endOfString(json: Buffer, start: number): number {
  // Node 24 is slow to read a buffer's length: in the loop, that made the first load 10% longer.
  const { length } = json;
  for (let index = start + 1; index < length; index++) {
    const byte = json[index];
    if (byte === QUOTE) return index;
    // A backslash escapes the next byte, which may be a quote.
    if (byte === BACKSLASH) index++;
  }
  return length;
}

/** It stops counting once it is past the limit. */
function countValues(json: Buffer): number {
  let values = 0;
  for (let index = 0; index < json.length && values <= MAX_JSON_VALUES; index++) {
    const byte = json[index];
    if (byte === QUOTE) index = endOfString(json, index);
    else if (byte === COMMA || byte === OPEN_BRACE || byte === OPEN_BRACKET) values++;
  }
  return values;
}

/**
 * In bytes, at worst. The text is decoded and then copied, at up to two bytes a character.
 * Undefined if there are too many values to parse at all: 64 MiB of `{},` takes over a gigabyte.
 */
export function costOfParsing(json: Buffer): number | undefined {
  const values = json.length > MAX_UNCOUNTED_BYTES ? countValues(json) : 0;
  if (values > MAX_JSON_VALUES) return undefined;
  return 4 * json.length + values * BYTES_PER_VALUE;
}

function isDelimiter(byte: number | undefined): boolean {
  return byte === COLON || byte === COMMA || byte === CLOSE_BRACE;
}

/** The position of the next colon, comma or closing brace outside strings and nested values. */
function nextDelimiter(json: Buffer, start: number): number {
  let depth = 0;
  for (let index = start; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) {
      index = endOfString(json, index);
    } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
      depth++;
    } else if (depth > 0) {
      if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    } else if (isDelimiter(byte)) {
      return index;
    }
  }
  return json.length;
}

/** The key of the field between `start` and `end`: its first string, cut short if it is long. */
function keyOfField(json: Buffer, start: number, end: number): string | undefined {
  let quote = start;
  while (quote < end && json[quote] !== QUOTE) quote++;
  if (quote === end) return undefined;
  const keyEnd = Math.min(endOfString(json, quote), quote + MAX_KEY_LENGTH);
  return json.toString('latin1', quote + 1, keyEnd);
}

/**
 * The bytes of some of an object's fields, found without parsing the others.
 * Undefined if it is not one whole object.
 */
export function sliceFields(
  json: Buffer,
  wanted: readonly string[],
): Map<string, Buffer> | undefined {
  const first = json.findIndex((byte) => byte > SPACE);
  if (json[first] !== OPEN_BRACE) return undefined;
  const fields = new Map<string, Buffer>();
  let fieldStart = first + 1;
  let valueStart = 0;
  let index = nextDelimiter(json, fieldStart);
  while (index < json.length) {
    if (json[index] === COLON) {
      valueStart = index + 1;
    } else {
      const key = keyOfField(json, fieldStart, index);
      if (key !== undefined && wanted.includes(key)) {
        fields.set(key, json.subarray(valueStart, index));
      }
      if (json[index] === CLOSE_BRACE) return fields;
      fieldStart = index + 1;
    }
    index = nextDelimiter(json, index + 1);
  }
  return undefined;
}

/** Undefined when the text is not JSON. The parser's error is dropped: it could quote a secret. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
