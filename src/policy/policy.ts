import type { Matcher } from '../util/patterns';

export const MODES = ['enforce', 'warn', 'audit'] as const;
export type Mode = (typeof MODES)[number];

export interface Exemptions {
  users: string[];
  groups: string[];
  namespaces: string[];
}

/** docs/policy.md explains each key. */
export interface Policy {
  mode: Mode;
  namespaceModes: Map<string, Mode>;
  exempt: Exemptions;
  refusal: 'skip' | 'fail';
  directDeletes: 'warn' | 'allow' | 'deny';
  finalizerRemoval: 'deny' | 'restore' | 'allow';
  transfers: 'allow' | 'deny';
  restoreKeys: Matcher;
  neverRestore: Matcher;
  staleAfter: number;
  trustedNamespaces: Matcher;
  recordOwners: string[];
  gitOpsUsers: Matcher;
}

/** As a user would write them. */
export const DEFAULTS = {
  mode: 'enforce',
  namespaceModes: {},
  exempt: { users: [], groups: [], namespaces: [] },
  refusal: 'skip',
  directDeletes: 'warn',
  finalizerRemoval: 'deny',
  transfers: 'allow',
  restoreKeys: ['*.fluxcd.io/*', 'argocd.argoproj.io/tracking-id'],
  neverRestore: ['resources-finalizer*', 'orphan', 'foregroundDeletion'],
  staleAfter: '30m',
  trustedNamespaces: ['*'],
  recordOwners: ['helm', 'operator-controller'],
  gitOpsUsers: [
    'system:serviceaccount:argocd:argocd-application-controller',
    'system:serviceaccount:flux-system:kustomize-controller',
  ],
} satisfies Record<keyof Policy, unknown>;

export function modeIn(policy: Policy, namespace: string): Mode {
  return policy.namespaceModes.get(namespace) ?? policy.mode;
}
