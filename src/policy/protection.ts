/** The policy's `protect`: what becomes of a deployer's delete of its own object. */
import * as v from 'valibot';
import {
  isClaim,
  isContainer,
  isNamespace,
  isVolume,
  type ObjectRef,
  type ObjectType,
} from '../model/objects';
import {
  actionAmong,
  type Entry,
  matchesKind,
  matchesObject,
  type Occasion,
  wordOrEntries,
} from './scoped';

/** The strictest comes first. */
const PROTECT_ACTIONS = ['keep', 'stop', 'warn', 'allow'] as const;
export type ProtectAction = (typeof PROTECT_ACTIONS)[number];
const DEFAULT_ACTION = 'stop';

export interface Protection {
  (occasion: Occasion): ProtectAction;
  /** Whether an entry may protect objects of this type. Undefined if no entry protects any. */
  mayCover: ((type: ObjectType) => boolean) | undefined;
  /** Whether the object is kept from some user, for a caller that does not know who deletes. */
  mayKeep(ref: ObjectRef): boolean;
}

/** Applying a manifest again brings back none of what these hold. */
export function isStatefulType(type: ObjectType): boolean {
  return isClaim(type) || isVolume(type) || isContainer(type);
}

export function mayRefuse(action: ProtectAction): boolean {
  return action === 'keep' || action === 'stop';
}

export function strictestOf(actions: ProtectAction[]): ProtectAction {
  return PROTECT_ACTIONS.find((action) => actions.includes(action)) ?? 'allow';
}

/** One word is for the stateful types alone: keeping every object would end all pruning. */
function toProtection(setting: ProtectAction | Entry<ProtectAction>[]): Protection {
  const entries = Array.isArray(setting) ? setting : [];
  const forStatefulTypes = Array.isArray(setting) ? DEFAULT_ACTION : setting;
  const fallbackFor = (type: ObjectType): ProtectAction =>
    isStatefulType(type) ? forStatefulTypes : 'allow';
  const actionFor = (occasion: Occasion): ProtectAction =>
    actionAmong(entries, occasion) ?? fallbackFor(occasion.ref);
  const mayKeep = (ref: ObjectRef): boolean => {
    // An entry that names users leaves everyone else to the entries after it.
    const decisive = entries
      .filter((entry) => matchesObject(entry, ref))
      .find(({ users, action }) => !users || mayRefuse(action));
    const action = decisive?.action ?? fallbackFor(ref);
    // Under `stop`, a Namespace is kept only for what is in it.
    return isNamespace(ref) ? action === 'keep' : mayRefuse(action);
  };
  const protecting = entries.filter(({ action }) => action !== 'allow');
  const mayCover = (type: ObjectType): boolean =>
    protecting.some((entry) => matchesKind(entry, type));
  return Object.assign(actionFor, {
    mayKeep,
    mayCover: protecting.length > 0 ? mayCover : undefined,
  });
}

export const protection = v.optional(
  v.pipe(wordOrEntries(PROTECT_ACTIONS), v.transform(toProtection)),
  DEFAULT_ACTION,
);
