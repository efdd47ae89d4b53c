/** A DELETE names no party. This is what the guard can work out about who sent one. */
import type { Freshness } from '../../model/decision';
import type { Dropper, Side, Subject } from '../../model/facts';
import { describeParty, type Party, type PartyRef } from '../../model/party';
import type { Profile } from '../../model/tool';
import { gather } from '../../util/groups';
import type { Deleting } from '../judgement';

/** Someone who may have sent the delete. */
export interface Sender {
  side: Side;
  /** Undefined for a GitOps controller that no marks and no status tie to a party. */
  party: PartyRef | undefined;
  profile: Profile;
  /** A release's unfinished operation. */
  operation: Dropper | undefined;
  /** More than a faint suspicion says that it is deleting the object as its own. */
  isPruning: boolean;
}

export interface Senders {
  /** The likeliest comes first. The delete must be right for each of them. */
  possible: Sender[];
  /** The one that is taken to have sent it, and the ledger on which its delete may pass. */
  actor: { sender: Sender; freshness: Freshness } | undefined;
  /** Set if the delete may be making room for a hook that its tool has not announced. */
  collision: { holder: PartyRef; intruder: PartyRef | undefined } | undefined;
  /** It came from a GitOps tool's account, and no release is known to be using that. */
  isByGitOps: boolean;
}

/** One sender's delete of one object: that of the request, or one that would go along with it. */
export interface Attempt extends Subject {
  sender: Sender;
  situation: Deleting;
  isInside: boolean;
}

export function operationsOf(senders: Sender[]): Dropper[] {
  return gather(senders, ({ operation }) => operation && [operation]);
}

/** Twins share a name, so a release goes by its id. Marks give only a GitOps party's name. */
export function isSender({ party, operation }: Sender, other: Party): boolean {
  return operation ? other.id === operation.party.id : other.name === party?.name;
}

export function describeSender({ party, profile }: Sender): string {
  return party ? describeParty(party) : profile.someParty;
}
