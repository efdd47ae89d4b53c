/**
 * The kinds of value that a policy holds.
 *
 * A field works in three steps. It tidies what a person typed, checks the tidy form, and turns that
 * into what the guard uses. The chart's templates cannot tidy, and they put some values into CEL as
 * they are. So the chart's schema is made from the second step alone, and demands the tidy form.
 */
import * as v from 'valibot';
import { isMapping, NAMESPACE_NAME } from '../model/objects';
import { didYouMean, matcher, nearest, truncate, type Matcher } from '../util/text';
import { parseDuration } from '../util/time';

/** A field takes whatever the file holds, and gives either an `Output` or an error. */
export type Field<Output> = v.GenericSchema<unknown, Output>;

const LABEL_VALUE = /^[A-Za-z0-9]([A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?$/;
const EXACT_NAME = /^[^*\s]([^*]*[^*\s])?$/;

/** Names a value in an error, without printing much of it. */
export function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(truncate(value, 80));
  if (Array.isArray(value)) return 'a list';
  const text = isMapping(value) ? 'a mapping' : String(value);
  return value === undefined ? 'empty' : text;
}

function mustBe(expected: string): (issue: { input: unknown }) => string {
  return ({ input }) => `must be ${expected}, not ${show(input)}`;
}

function tidied<Output>(
  tidy: (value: unknown) => unknown,
  tidyForm: v.GenericSchema<unknown, Output>,
): Field<Output> {
  return v.pipe(v.unknown(), v.transform(tidy), tidyForm);
}

/** YAML reads a name such as 2024 as a number. */
function asText(value: unknown): unknown {
  const isScalar = typeof value === 'string' || typeof value === 'number';
  return isScalar ? String(value).trim() : value;
}

function asLowerCaseText(value: unknown): unknown {
  const text = asText(value);
  return typeof text === 'string' ? text.toLowerCase() : text;
}

/** A key with no value counts as absent, and only `undefined` gets a default. */
function nullsAsAbsent(mapping: Record<string, unknown>): unknown {
  const entries = Object.entries(mapping).map(([key, value]) => [key, value ?? undefined]);
  return Object.fromEntries(entries);
}

/** A mapping with fixed keys. */
export function section<Keys extends v.ObjectEntries>(
  keys: Keys,
): Field<v.InferOutput<v.StrictObjectSchema<Keys, undefined>>> {
  const explain = ({ input }: v.StrictObjectIssue): string => {
    // The library passes the name of an unknown key, and nothing for a missing one.
    if (typeof input !== 'string') return 'is required';
    return `unknown key. Did you mean "${nearest(input, Object.keys(keys))}"?`;
  };
  return v.pipe(
    // The library would take a list for an object.
    v.custom<Record<string, unknown>>(isMapping, mustBe('a mapping of keys to values')),
    v.transform(nullsAsAbsent),
    v.strictObject(keys, explain),
  );
}

/** One of a few lower-case words. */
export function oneOf<const Word extends string>(words: readonly Word[]): Field<Word> {
  // A value that is none of the words stays as it is, so that the error quotes what was typed.
  const tidy = (value: unknown): unknown =>
    words.find((word) => word === asLowerCaseText(value)) ?? value;
  const explain = ({ input }: v.PicklistIssue): string => {
    const typed = typeof input === 'string' ? input.trim() : '';
    const hint = typed ? didYouMean(typed, words) : '';
    return `must be one of ${words.join(', ')}, not ${show(input)}.${hint}`;
  };
  return tidied(tidy, v.picklist(words, explain));
}

const notAList = mustBe('a list, such as [a, b]');

export function listOf<Item>(item: Field<Item>): Field<Item[]> {
  return v.array(item, notAList);
}

const name = v.pipe(v.string(mustBe('a name')), v.nonEmpty(mustBe('a name')));

function nameOfForm(form: RegExp, explain: (quoted: string) => string): Field<string> {
  return v.pipe(
    name,
    v.regex(form, ({ input }) => explain(show(input))),
  );
}

export const exactName = tidied(
  asText,
  nameOfForm(EXACT_NAME, (quoted) => `takes exact names, and ${quoted} is a pattern`),
);

export const namespaceName = tidied(
  asLowerCaseText,
  v.pipe(
    v.string(mustBe('a name')),
    v.regex(NAMESPACE_NAME, ({ input }) => `${show(input)} is not the exact name of a namespace`),
  ),
);

export const labelValue = tidied(
  asText,
  nameOfForm(LABEL_VALUE, (quoted) => `${quoted} is not a label value`),
);

// A blank pattern is empty once it is trimmed. The chart does not trim, so it needs its own rule.
const pattern = tidied(asText, v.pipe(name, v.metadata({ pattern: '\\S' })));

export const patterns: Field<Matcher> = v.pipe(
  listOf(pattern),
  v.transform((texts) => matcher(texts)),
);

/** For a condition, in which an empty list would silently match nothing. */
export const somePatterns: Field<Matcher> = v.pipe(
  v.array(pattern, notAList),
  v.nonEmpty('must not be empty; leave it out to match everything'),
  v.transform((texts) => matcher(texts)),
);

/** The library's `record` drops keys such as `constructor`, which may name a namespace. */
export function byNamespace<Value>(value: Field<Value>, noun: string): Field<Map<string, Value>> {
  const explain = ({ input }: v.CustomIssue): string =>
    `must map namespaces to ${noun}, not be ${show(input)}`;
  return v.pipe(
    v.custom<Record<string, unknown>>(isMapping, explain),
    v.transform((mapping): Map<unknown, unknown> => new Map(Object.entries(mapping))),
    v.map(namespaceName, value),
  );
}

const notADuration = mustBe('a duration such as 30m or 2h');

/** Gives milliseconds. */
export const duration: Field<number> = v.pipe(
  v.string(notADuration),
  // The chart takes only the plainest of the spellings that `parseDuration` reads.
  v.metadata({ pattern: '^([1-9][0-9]{0,8}[smhd])+$' }),
  v.rawTransform(({ dataset, addIssue, NEVER }) => {
    const milliseconds = parseDuration(dataset.value);
    if (milliseconds !== undefined) return milliseconds;
    addIssue({ message: notADuration });
    return NEVER;
  }),
);

const isZero = (value: unknown): boolean => /^0[smhd]?$/i.test(String(asText(value)));

/** The same, for a time that 0 turns off. */
export const durationOrZero: Field<number> = tidied(
  (value) => (isZero(value) ? 0 : value),
  v.union([v.literal(0), duration], mustBe('a duration such as 30m or 2h, or 0')),
);
