import { closest, distance } from 'fastest-levenshtein';
import { UserError } from './errors';

// Control characters, line separators and the bidirectional overrides that reorder a terminal line.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out whatever a terminal or an HTTP header would act on. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

export function truncate(text: string, length: number): string {
  return text.length <= length
    ? text
    : `${text.slice(0, length - 3).replace(/[\ud800-\udbff]$/, '')}...`;
}

/** The first few items, and how many more there are. */
export function summarise(items: readonly string[], shown = 3): string {
  const rest = items.length - shown;
  return items.slice(0, shown).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export function nearest(word: string, choices: readonly string[]): string {
  const lowered = choices.map((choice) => choice.toLowerCase());
  return choices[lowered.indexOf(closest(word.toLowerCase(), lowered))] ?? '';
}

/** A hint to append to an error, when some choice is near enough to be what was meant. */
export function didYouMean(word: string, choices: readonly string[]): string {
  const guess = nearest(word, choices);
  return distance(word.toLowerCase(), guess.toLowerCase()) <= 3 ? ` Did you mean "${guess}"?` : '';
}

/** UTF-16 starts with a BOM, or with an ASCII character, whose high byte is zero. */
function startsAsUtf16(lowByte: number | undefined, highByte: number | undefined): boolean {
  const isBom = lowByte === 0xff && highByte === 0xfe;
  return isBom || (lowByte !== 0 && highByte === 0);
}

/** Reads a text file however it was saved: UTF-8 or UTF-16, BOM or none, any line ending. */
export function decodeText(bytes: Buffer): string {
  const littleEndian = startsAsUtf16(bytes[0], bytes[1]);
  const bigEndian = startsAsUtf16(bytes[1], bytes[0]);
  if ((littleEndian || bigEndian) && bytes.length % 2)
    throw new UserError('the file is neither UTF-8 nor whole UTF-16 text');
  const text = bigEndian
    ? Buffer.from(bytes).swap16().toString('utf16le')
    : bytes.toString(littleEndian ? 'utf16le' : 'utf8');
  return text.replace(/^\ufeff+/, '').replace(/\r*\n|\r/g, '\n');
}
