/** The policy's `protect`: what becomes of a deployer's delete of its own object. */
import * as v from 'valibot';
import { isClaim, isContainer, isVolume, type ObjectType } from '../model/objects';
import { actionAmong, type Entry, matchesKind, type Occasion, wordOrEntries } from './scoped';

/** The strictest comes first. */
const PROTECT_ACTIONS = ['keep', 'warn', 'allow'] as const;
export type ProtectAction = (typeof PROTECT_ACTIONS)[number];

export interface Protection {
  (occasion: Occasion): ProtectAction;
  /** Whether an entry may protect objects of this type. Undefined if no entry protects any. */
  mayCover: ((type: ObjectType) => boolean) | undefined;
}

/** Applying a manifest again brings back none of what these hold. */
export function isStatefulType(type: ObjectType): boolean {
  return isClaim(type) || isVolume(type) || isContainer(type);
}

export function strictestOf(actions: ProtectAction[]): ProtectAction {
  return PROTECT_ACTIONS.find((action) => actions.includes(action)) ?? 'allow';
}

/** One word is for the stateful types alone: keeping every object would end all pruning. */
function toProtection(setting: ProtectAction | Entry<ProtectAction>[]): Protection {
  const entries = Array.isArray(setting) ? setting : [];
  const forStatefulTypes = Array.isArray(setting) ? 'warn' : setting;
  const actionFor = (occasion: Occasion): ProtectAction =>
    actionAmong(entries, occasion) ?? (isStatefulType(occasion.ref) ? forStatefulTypes : 'allow');
  const protecting = entries.filter(({ action }) => action !== 'allow');
  const mayCover = (type: ObjectType): boolean =>
    protecting.some((entry) => matchesKind(entry, type));
  return Object.assign(actionFor, { mayCover: protecting.length > 0 ? mayCover : undefined });
}

export const protection = v.optional(
  v.pipe(wordOrEntries(PROTECT_ACTIONS), v.transform(toProtection)),
  'warn',
);
