/**
 * A setting whose action may depend on the request. It is one word for all requests, or a list of
 * entries of which the first that matches decides.
 */
import * as v from 'valibot';
import { namespaceOf, type ObjectRef, qualifiedKind } from '../model/objects';
import type { Matcher } from '../util/patterns';
import { type Field, listOf, oneOf, section, show, somePatterns } from './fields';

/** What an entry can ask about a request. */
export interface Occasion {
  ref: ObjectRef;
  user: string;
}

export type Scoped<Action> = (occasion: Occasion) => Action;

/** A field that is absent matches every request. */
interface Entry<Action> {
  kinds?: Matcher;
  namespaces?: Matcher;
  users?: Matcher;
  action: Action;
}

function matches({ kinds, namespaces, users }: Entry<unknown>, { ref, user }: Occasion): boolean {
  if (kinds && !kinds(ref.kind) && !kinds(qualifiedKind(ref))) return false;
  if (namespaces && !namespaces(namespaceOf(ref))) return false;
  return !users || users(user);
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

/** `fallback` is the default of the key, and also the action where no entry matches. */
export function scoped<const Action extends string>(
  actions: readonly Action[],
  fallback: NoInfer<Action>,
): v.OptionalSchema<Field<Scoped<Action>>, string> {
  const action = oneOf(actions);
  const entry = section({
    kinds: v.optional(somePatterns),
    namespaces: v.optional(somePatterns),
    users: v.optional(somePatterns),
    action,
  }) as Field<Entry<Action>>;
  const toScoped = (setting: Action | Entry<Action>[]): Scoped<Action> => {
    const entries = Array.isArray(setting) ? setting : [{ action: setting }];
    return (occasion) => entries.find((one) => matches(one, occasion))?.action ?? fallback;
  };
  return v.optional(v.pipe(wordOrList(action, listOf(entry)), v.transform(toScoped)), fallback);
}
