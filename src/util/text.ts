import { createHash } from 'node:crypto';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { closest, distance } from 'fastest-levenshtein';
import { isMatch } from 'matcher';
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

/** Reads UTF-8, or the UTF-16 that a byte order mark announces, with any line ending. */
export function decodeText(bytes: Buffer): string {
  const text = legacyHookDecode(bytes);
  if (text.includes('\0')) throw new UserError('it is not text in UTF-8. Save it as UTF-8.');
  return text.replace(/^\ufeff+/, '').replace(/\r*\n|\r/g, '\n');
}

/**
 * A copy that shares no memory with the original. In V8 a slice keeps the whole string that it was
 * cut from alive, so a name cut from a manifest would keep the manifest, secrets and all.
 */
export function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** The start of the text's SHA-256, in hexadecimal digits. */
export function shortDigest(text: string, length: number): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

export type Matcher = (text: string) => boolean;

/** `*` stands for any run of characters, and letter case is ignored. Nothing else is special. */
export function matcher(patterns: readonly string[]): Matcher {
  if (patterns.includes('*')) return () => true;
  const escaped = patterns.map((pattern) => pattern.replace(/[\\!]/g, '\\$&'));
  return (text) => isMatch(text, escaped);
}
