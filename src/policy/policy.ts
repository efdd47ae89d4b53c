/**
 * The policy's one schema. It gives the `Policy` type, the defaults, the errors and the chart's
 * schema. To add a key, add it to `policySchema` and run `npm run manifests`.
 */
import * as v from 'valibot';
import {
  byNamespace,
  duration,
  durationOrZero,
  exactName,
  labelValue,
  listOf,
  namespaceName,
  oneOf,
  patterns,
  section,
} from './fields';
import { protection } from './protection';
import { scoped } from './scoped';

export const MODES = ['enforce', 'warn', 'audit'] as const;
export type Mode = (typeof MODES)[number];

/**
 * Label values are case-sensitive, so `MyOperator` must be looked for as it is written. Helm writes
 * `helm`, so a policy that says `Helm` needs the lower-case form too.
 */
function withLowerCaseForms(owners: string[]): string[] {
  const forms = owners.flatMap((owner) => [owner, owner.toLowerCase()]);
  return [...new Set(forms)];
}

const recordOwners = v.pipe(
  listOf(labelValue),
  v.nonEmpty('must not be empty, or the guard would see no release'),
  v.transform(withLowerCaseForms),
);

const exemptions = section({
  users: v.optional(listOf(exactName), []),
  groups: v.optional(listOf(exactName), []),
  namespaces: v.optional(listOf(namespaceName), []),
});

const graceBounds = section({
  min: v.optional(durationOrZero, '15m'),
  max: v.optional(durationOrZero, '7d'),
});

/** The defaults that come from the tools which the guard knows. */
export interface ToolDefaults {
  restoreKeys: string[];
  neverRestore: string[];
  recordOwners: string[];
  gitOpsUsers: string[];
}

/** The garbage collector sets and removes these as it carries out a delete. */
const COLLECTORS_FINALIZERS = ['orphan', 'foregroundDeletion'];

/** Each default is written as a user would write it. docs/policy.md explains the keys. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Policy` is inferred
export function policySchema(defaults: ToolDefaults) {
  return section({
    mode: v.optional(oneOf(MODES), 'enforce'),
    namespaceModes: v.optional(byNamespace(oneOf(MODES), 'modes'), {}),
    exempt: v.optional(exemptions, {}),
    refusal: v.optional(oneOf(['skip', 'fail']), 'skip'),
    protect: protection,
    grace: v.optional(graceBounds, {}),
    directDeletes: scoped(['warn', 'allow', 'deny'], 'warn'),
    finalizerRemoval: scoped(['deny', 'restore', 'allow'], 'deny'),
    transfers: v.optional(oneOf(['allow', 'deny']), 'allow'),
    restoreKeys: v.optional(patterns, defaults.restoreKeys),
    neverRestore: v.optional(patterns, [...defaults.neverRestore, ...COLLECTORS_FINALIZERS]),
    staleAfter: v.optional(duration, '30m'),
    trustedNamespaces: v.optional(patterns, ['*']),
    recordOwners: v.optional(recordOwners, defaults.recordOwners),
    argoDestinations: v.optional(listOf(exactName), []),
    gitOpsUsers: v.optional(patterns, defaults.gitOpsUsers),
  });
}

export type Policy = v.InferOutput<ReturnType<typeof policySchema>>;

export function modeIn(policy: Policy, namespace: string): Mode {
  return policy.namespaceModes.get(namespace) ?? policy.mode;
}
