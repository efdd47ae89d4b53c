/**
 * What the core needs to know about a deployment tool, as data. Each tool's folder in sources/
 * fills this in, so the core never asks which tool it has before it.
 */
import type { Rule } from './decision';
import type { Subject } from './facts';
import type { ObjectMeta, ObjectRef } from './objects';
import type { Party, PartyName, PartyRef } from './party';

export interface Tool {
  /** Starts the name of each of its parties, as `argocd:` does. */
  prefix: string;
  /** What one of its parties is called in a sentence. */
  title: string;
  /** A controller deploys for all of its parties, under one account. */
  isGitOps: boolean;
  /** Whether a party stops listing an object as wanted before it prunes it. */
  announcesPrunes: 'always' | 'sometimes' | 'never';
  profile: Profile;
  /** The command that brings a lost object back, and a Namespace or CRD with its contents. */
  restoreCommand(party: Party, ref: ObjectRef): string;
}

/** Why a party may not delete an object. */
export interface Objection {
  rule: Rule;
  /** Ends the sentence "The party may not delete the object: ...". */
  why: string;
  /** Follows the object's name in a list of what a Namespace or CRD would take along. */
  remark: string;
  /** The parties whose hold stands in the way. */
  holders?: Party[];
  /** Set if the object is another's than its ownership marks say. */
  owner?: PartyName;
  contents?: string[];
  /** Nothing is known to be at risk, but the guard could not look. */
  isPrecaution?: boolean;
  stopsUpgrade?: boolean;
}

export interface Refused extends Subject {
  objection: Objection;
  sender: PartyRef | undefined;
  /** The delete makes room for a hook. */
  forHook: boolean;
}

/** How a tool takes a refusal, and what its users are told. */
export interface Profile {
  /** Stands between the party and the object, in the tool's own word for deleting. */
  mayNot: string;
  /** What one of its parties is called where it is unknown, or does not matter, which. */
  someParty: string;
  /** It takes a 404 for a delete that worked, and goes on. */
  skipsNotFound: boolean;
  advise(refused: Refused): { advice: string; remedy?: string };
  /** For an object that one of its parties holds, and that another's hook would replace. */
  hookCollision(intruder: PartyRef | undefined): { threat: string; advice: string };
  /** For a person who may not delete what one of its parties holds. */
  howToRemove: string;
}

/** What holds of all the tools together. */
export interface KnownTools {
  /** Such a client writes on others' behalf, so its managing a field says little of its intent. */
  isGeneralClient(manager: string): boolean;
  /** Whether a release may have been written under this field manager. */
  isReleaseWriter(manager: string): boolean;
  /** Whether a GitOps tool applies what is in Git under this field manager. */
  isGitOpsWriter(manager: string): boolean;
  /** Whether a GitOps tool sets this finalizer for its own clean-up. */
  isToolsFinalizer(finalizer: string): boolean;
  /** An account may have any name, but one that is named after a tool is that tool's. */
  toolOfAccount(user: string): Tool | undefined;
  /** The tools with no source whose marks are on the object, by their titles. */
  strangersOn(metadata: ObjectMeta): string[];
  releaseProfile: Profile;
  gitOpsProfile: Profile;
}
