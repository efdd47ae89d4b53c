import { summarise } from '../util/text';

/**
 * How marks, messages and the audit trail name a party: `namespace/name` for a Helm release,
 * `argocd:app` for an Argo CD Application, and `flux:namespace/name` for a Flux Kustomization.
 */
export type PartyName = string;

/** Whoever deploys objects. */
export interface Party {
  /** Says where its state is stored. Two parties are the same only if their ids are. */
  id: string;
  /** Twins share a name: releases that are called alike and stored in different places. */
  name: PartyName;
  /** The kind and the namespace of the objects that hold its state. */
  storage: { kind: string; namespace: string };
  /** Set if it deploys to a cluster that is not known to be this one: how it names that cluster. */
  site?: string;
}

export type GitOpsTool = 'argocd' | 'flux';

const TITLES = { argocd: 'Argo CD Application', flux: 'Flux Kustomization' };

/** Undefined for a Helm release. */
export function toolOf(name: PartyName): GitOpsTool | undefined {
  if (name.startsWith('argocd:')) return 'argocd';
  return name.startsWith('flux:') ? 'flux' : undefined;
}

export function namespaceOfRelease(name: PartyName): string {
  return name.slice(0, name.indexOf('/'));
}

/** Names a party in a sentence. */
export function describeParty(name: PartyName): string {
  const tool = toolOf(name);
  return tool ? `${TITLES[tool]} ${name.slice(tool.length + 1)}` : `release ${name}`;
}

export function describeStorage({ storage }: Party): string {
  return `${storage.kind}s in ${storage.namespace}`;
}

/** Names some parties in a sentence. A twin of `beside` is told from it by its storage. */
export function describeParties(parties: Party[], beside?: Party): string {
  const descriptions = parties.map((party) => {
    const description = describeParty(party.name);
    const isTwin = party.name === beside?.name && party.id !== beside.id;
    return isTwin ? `${description} (stored as ${describeStorage(party)})` : description;
  });
  return summarise([...new Set(descriptions)]);
}

export function namesOf(parties: Party[]): PartyName[] {
  return [...new Set(parties.map((party) => party.name))];
}

export function includesParty(parties: Party[], { id }: Party): boolean {
  return parties.some((party) => party.id === id);
}

/** One order on every replica, whatever order each read the inventories in. */
export function compareParties(left: Party, right: Party): number {
  if (left.name !== right.name) return left.name < right.name ? -1 : 1;
  if (left.id !== right.id) return left.id < right.id ? -1 : 1;
  return 0;
}
