import { distinctBy } from '../util/groups';
import { summarise } from '../util/text';
import type { Tool } from './tool';

/**
 * How marks, messages and the audit trail name a party: `namespace/name` for a Helm release,
 * `argocd:app` for an Argo CD Application, and `flux:namespace/name` for a Flux Kustomization.
 */
export type PartyName = string;

/** A party as marks name it. It need not exist. */
export interface PartyRef {
  /** Twins share a name: releases that are called alike and stored in different places. */
  name: PartyName;
  tool: Tool;
}

/** Whoever deploys objects. */
export interface Party extends PartyRef {
  /** Says where its records are stored. Two parties are the same only if their ids are. */
  id: string;
  /** The kind and the namespace of the objects in which it lists what it deploys. */
  storage: { kind: string; namespace: string };
  /** Set if it deploys to a cluster that is not known to be this one: how it names that cluster. */
  site?: string;
}

export function isGitOps({ tool }: PartyRef): boolean {
  return tool.isGitOps;
}

export function isRelease({ tool }: PartyRef): boolean {
  return !tool.isGitOps;
}

export function namespaceOfRelease(name: PartyName): string {
  return name.slice(0, name.indexOf('/'));
}

/** An object's owner is always a release, which its marks give by name alone. */
export function describeRelease(name: PartyName): string {
  return `release ${name}`;
}

/** Names a party in a sentence. */
export function describeParty({ name, tool }: PartyRef): string {
  return `${tool.title} ${name.slice(tool.prefix.length)}`;
}

export function describeStorage({ storage }: Party): string {
  return `${storage.kind}s in ${storage.namespace}`;
}

/** Names some parties in a sentence. A twin of `beside` is told from it by its storage. */
export function describeParties(parties: Party[], beside?: Party): string {
  const descriptions = parties.map((party) => {
    const description = describeParty(party);
    const isTwin = party.name === beside?.name && party.id !== beside.id;
    return isTwin ? `${description} (stored as ${describeStorage(party)})` : description;
  });
  return summarise([...new Set(descriptions)]);
}

export function namesOf(parties: PartyRef[]): PartyName[] {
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

/** Each name once, in the order of the first mention. */
export function withoutNamesakes<One extends PartyRef>(parties: One[]): One[] {
  return distinctBy(parties, (party) => party.name);
}

/** A GitOps tool that holds the object would put its own version over a release's. */
export function restorerAmong(holders: Party[]): Party | undefined {
  return holders.find(isGitOps) ?? holders[0];
}
