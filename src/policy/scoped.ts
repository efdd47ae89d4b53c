/**
 * A setting whose action may depend on the request. It is one word for all requests, or a list of
 * entries of which the first that matches decides.
 */
import * as v from 'valibot';
import { namespaceOf, type ObjectRef, type ObjectType, qualifiedKind } from '../model/objects';
import type { Matcher } from '../util/text';
import { type Field, listOf, oneOf, section, show, somePatterns } from './fields';

/** What kubectl also takes for the kinds that hold state. */
const KUBECTL_NAMES = {
  PersistentVolumeClaim: ['pvc', 'pvcs', 'persistentvolumeclaims'],
  PersistentVolume: ['pv', 'pvs', 'persistentvolumes'],
  Namespace: ['ns', 'namespaces'],
  CustomResourceDefinition: ['crd', 'crds', 'customresourcedefinitions'],
};

function slipIn(pattern: unknown): string | undefined {
  if (typeof pattern !== 'string') return undefined;
  const word = pattern.trim().toLowerCase();
  if (/[,\s]/.test(word)) return `${show(pattern)} is not one kind; list each by itself`;
  const [kind] = Object.entries(KUBECTL_NAMES).find(([, names]) => names.includes(word)) ?? [];
  return kind && `${show(pattern)} is not a kind. Did you mean "${kind}"?`;
}

/**
 * A policy is read with no cluster to ask, so a wrong kind would silently protect nothing. The
 * likeliest slips are errors instead.
 */
const kindPatterns: Field<Matcher> = v.pipe(
  v.unknown(),
  v.rawCheck(({ dataset, addIssue }) => {
    const message = Array.isArray(dataset.value) && dataset.value.map(slipIn).find(Boolean);
    if (message) addIssue({ message });
  }),
  somePatterns,
);

/** What an entry can ask about a request. */
export interface Occasion {
  ref: ObjectRef;
  user: string;
}

export type Scoped<Action> = (occasion: Occasion) => Action;

/** A field that is absent matches every request. */
export interface Entry<Action> {
  kinds?: Matcher;
  namespaces?: Matcher;
  users?: Matcher;
  action: Action;
}

export function matchesKind({ kinds }: Entry<unknown>, type: ObjectType): boolean {
  return !kinds || kinds(type.kind) || kinds(qualifiedKind(type));
}

export function matchesObject(entry: Entry<unknown>, ref: ObjectRef): boolean {
  const { namespaces } = entry;
  return matchesKind(entry, ref) && (!namespaces || namespaces(namespaceOf(ref)));
}

function matches(entry: Entry<unknown>, { ref, user }: Occasion): boolean {
  const { users } = entry;
  return matchesObject(entry, ref) && (!users || users(user));
}

/** The action of the first entry that matches. */
export function actionAmong<Action>(
  entries: Entry<Action>[],
  occasion: Occasion,
): Action | undefined {
  return entries.find((entry) => matches(entry, occasion))?.action;
}

/**
 * When no form of a union fits, the library says only that. So the form that was meant is checked
 * first, and its error names the entry and the field.
 */
function wordOrList<Word, Item>(word: Field<Word>, list: Field<Item[]>): Field<Word | Item[]> {
  return v.pipe(
    v.unknown(),
    v.check(
      (value) => typeof value === 'string' || Array.isArray(value),
      ({ input }) => `must be one word or a list of entries, not ${show(input)}`,
    ),
    v.rawCheck(({ dataset, addIssue }) => {
      const meant = Array.isArray(dataset.value) ? list : word;
      const [issue] = v.safeParse(meant, dataset.value, { abortEarly: true }).issues ?? [];
      if (issue) addIssue({ message: issue.message, path: issue.path });
    }),
    v.union([word, list]),
  );
}

export function wordOrEntries<const Action extends string>(
  actions: readonly Action[],
): Field<Action | Entry<Action>[]> {
  const action = oneOf(actions);
  const entry = section({
    kinds: v.optional(kindPatterns),
    namespaces: v.optional(somePatterns),
    users: v.optional(somePatterns),
    action,
  }) as Field<Entry<Action>>;
  return wordOrList(action, listOf(entry));
}

/** `fallback` is the default of the key, and also the action where no entry matches. */
export function scoped<const Action extends string>(
  actions: readonly Action[],
  fallback: NoInfer<Action>,
): v.OptionalSchema<Field<Scoped<Action>>, string> {
  const toScoped = (setting: Action | Entry<Action>[]): Scoped<Action> => {
    const entries = Array.isArray(setting) ? setting : [{ action: setting }];
    return (occasion) => actionAmong(entries, occasion) ?? fallback;
  };
  return v.optional(v.pipe(wordOrEntries(actions), v.transform(toScoped)), fallback);
}
