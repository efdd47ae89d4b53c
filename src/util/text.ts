import { closest, distance } from 'fastest-levenshtein';
import { UserError } from './errors';

// Control characters, line separators and the bidirectional overrides that reorder a terminal line.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** What is left of an emoji, or another character of two code units, after a cut through it. */
const TRAILING_HALF_CHARACTER = /[\ud800-\udbff]$/;
/** A word that is more edits than this from every choice is not taken for a typo. */
const MAX_TYPO_DISTANCE = 3;

function unicodeEscape(character: string): string {
  const hex = character.charCodeAt(0).toString(16).padStart(4, '0');
  return `\\u${hex}`;
}

/** Spells out whatever a terminal or an HTTP header would act on. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, unicodeEscape);
}

/** Quotes the text, if need be, so that a shell reads it as one word. */
export function shellWord(text: string): string {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  // Single quotes know no escapes, so a quote is written by closing them and opening them again.
  const escaped = text.replaceAll("'", "'\\''");
  return `'${escaped}'`;
}

export function truncate(text: string, length: number): string {
  if (text.length <= length) return text;
  const kept = text.slice(0, length - '...'.length).replace(TRAILING_HALF_CHARACTER, '');
  return `${kept}...`;
}

/** The first few items, and how many more there are. */
export function summarise(items: readonly string[], shown = 3): string {
  const rest = items.length - shown;
  const first = items.slice(0, shown).join(', ');
  return rest > 0 ? `${first} and ${rest} more` : first;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function nearest(word: string, choices: readonly string[]): string {
  const lowered = choices.map((choice) => choice.toLowerCase());
  const best = closest(word.toLowerCase(), lowered);
  return choices[lowered.indexOf(best)] ?? '';
}

/** A hint to append to an error, when some choice is near enough to be what was meant. */
export function didYouMean(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  const edits = distance(word.toLowerCase(), guess.toLowerCase());
  return edits <= MAX_TYPO_DISTANCE ? ` Did you mean "${guess}"?` : '';
}

/** UTF-16 starts with a BOM, or with an ASCII character, whose high byte is zero. */
function startsAsUtf16(lowByte: number | undefined, highByte: number | undefined): boolean {
  const isBom = lowByte === 0xff && highByte === 0xfe;
  return isBom || (lowByte !== 0 && highByte === 0);
}

function decodeBytes(bytes: Buffer): string {
  const isLittleEndian = startsAsUtf16(bytes[0], bytes[1]);
  const isBigEndian = startsAsUtf16(bytes[1], bytes[0]);
  if (!isLittleEndian && !isBigEndian) return bytes.toString('utf8');
  if (bytes.length % 2 !== 0) {
    throw new UserError('the file is neither UTF-8 nor whole UTF-16 text');
  }
  // Buffer decodes only little-endian UTF-16. It swaps bytes in place, so it is given a copy.
  const littleEndian = isBigEndian ? Buffer.from(bytes).swap16() : bytes;
  return littleEndian.toString('utf16le');
}

/** Reads a text file however it was saved: UTF-8 or UTF-16, BOM or none, any line ending. */
export function decodeText(bytes: Buffer): string {
  const text = decodeBytes(bytes);
  return text.replace(/^\ufeff+/, '').replace(/\r*\n|\r/g, '\n');
}
