/** The fixtures of commit 1a1fd65, and the comparison that lets later versions add to them. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';

export const fixturePath = (name) => resolve(__dirname, '../fixtures/released/1a1fd65', name);
export const fixtureText = (name) => readFileSync(fixturePath(name), 'utf8');
export const fixture = (name) => JSON.parse(fixtureText(name));

export const jsonLines = (text) =>
  text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** Fields that hold sentences for people, which may be reworded. */
export const PROSE = ['message', 'fix', 'warnings'];

/** Lists that are part of a verdict, in which one more item is a change and not an addition. */
const CLOSED_LISTS = ['holders', 'restored', 'dropping'];

const isBranch = (value) => typeof value === 'object' && value !== null;

function anyOfType(value) {
  if (value === null) return null;
  if (Array.isArray(value)) return expect.arrayContaining(value.map(anyOfType));
  return expect.any(value.constructor);
}

/**
 * Matches whatever still has every field and list item of `released`, with the same values.
 * Of the fields named in `loose`, only the type counts. An empty list must stay empty.
 */
export function keeping(released, loose = []) {
  if (!isBranch(released)) return released;
  if (Array.isArray(released)) {
    const items = released.map((item) => keeping(item, loose));
    return items.length ? expect.arrayContaining(items) : [];
  }
  const fields = Object.entries(released).map(([name, value]) => [
    name,
    keepingField(name, value, loose),
  ]);
  return expect.objectContaining(Object.fromEntries(fields));
}

function keepingField(name, value, loose) {
  if (loose.includes(name)) return anyOfType(value);
  return CLOSED_LISTS.includes(name) ? value : keeping(value, loose);
}

/** The released items that are gone, so that a failure names them and nothing else. */
export const missingFrom = (current, released) =>
  released.filter((item) => !current.includes(item));
