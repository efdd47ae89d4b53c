/** The findings that come from holding one live object's metadata against the ledger. */
import { type Claims, claimantsOf, isContested, takersOf } from '../model/claims';
import type { Finding } from '../model/finding';
import type { MarkedObject } from '../model/marks';
import { DISOWNED_FROM } from '../model/names';
import { describeObject, hasController, kubectlTarget, type ObjectRef } from '../model/objects';
import { describeParty, type Party, type PartyName } from '../model/party';
import { activeOverride, describeOverride, endOverrideCommand } from '../rules/override';
import { helmCommand, markCommand, unmarkCommand } from '../sources/helm/advice';
import type { Sources } from '../sources/sources';
import { summarise } from '../util/text';
import type { Simulator } from './simulator';

export class ObjectInspector {
  /** Their latest revisions cannot be read, so they may hold anything that is marked for them. */
  private readonly unreadableParties: Set<PartyName>;

  constructor(
    private readonly sources: Sources,
    private readonly simulator: Simulator,
  ) {
    const unreadable = sources.releases.all().filter(({ latest }) => latest?.content?.problem);
    this.unreadableParties = new Set(unreadable.map(({ party }) => party.name));
  }

  findings(target: MarkedObject): Finding[] {
    const findings = [this.ownership(target), override(target, this.simulator.now)];
    return findings.filter((finding) => finding !== undefined);
  }

  private ownership(target: MarkedObject): Finding | undefined {
    const claims = this.simulator.claimsOn(target);
    const isBeingDropped = claims.droppers.some(
      ({ phase, isExpected }) => phase === 'in-flight' && isExpected,
    );
    if (isBeingDropped || target.object.metadata.deletionTimestamp) return undefined;

    const [holder] = claims.holders;
    if (holder && isContested(claimantsOf(claims))) return this.contested(target, claims, holder);
    if (holder) return wrongMarks(target, holder.name);
    if (!claims.owner || !this.isLeftBehind(target, claims.owner)) return undefined;
    const [taker] = takersOf(claims);
    return taker ? staleMarks(target.ref, claims.owner, taker) : leftover(target.ref, claims.owner);
  }

  /** One finding for the whole tug of war, however often the owner changes. */
  private contested(target: MarkedObject, claims: Claims, firstHolder: Party): Finding {
    const claimants = claimantsOf(claims);
    const keeper = takersOf(claims)[0] ?? claims.owner;
    const quitter = claims.holders.find((holder) => holder.name !== keeper) ?? firstHolder;
    const { decision } = this.simulator.deleteBy(quitter, target);
    const condition =
      decision.action === 'refuse'
        ? 'once that chart no longer lists it, and the guard enforces'
        : `but first end what lets its delete pass (${decision.rule}), or it is lost`;
    const names = summarise(claimants.map(describeParty));
    return {
      type: 'contested',
      object: target.ref,
      releases: claimants,
      message: `${describeObject(target.ref)} is claimed by ${names}`,
      fix: `${helmCommand(quitter, 'upgrade', 'CHART')}  # ${condition}`,
    };
  }

  /** For an object that nobody holds. */
  private isLeftBehind({ ref, object, marks }: MarkedObject, owner: PartyName): boolean {
    // Controllers copy annotations to what they make, which is no leftover.
    if (marks.toolFields.length === 0 || hasController(object.metadata)) return false;
    const isHook = this.sources.ledger.itemsFor(ref).some((item) => item.hook);
    return !isHook && !this.unreadableParties.has(owner);
  }
}

function wrongMarks({ ref, object, marks }: MarkedObject, holder: PartyName): Finding | undefined {
  const owner = marks.owner ?? holder;
  if (marks.owner === holder && marks.toolFields.length > 0) return undefined;
  if (object.metadata.annotations?.[DISOWNED_FROM] === holder) return undefined;
  const flaw = owner === holder ? 'lacks its marks' : `is marked for ${describeParty(owner)}`;
  return {
    type: 'drift',
    object: ref,
    releases: [...new Set([holder, owner])],
    message: `${describeObject(ref)} is held by ${describeParty(holder)} but ${flaw}`,
    fix: markCommand(ref, holder),
  };
}

function staleMarks(ref: ObjectRef, owner: PartyName, taker: PartyName): Finding {
  const flaw = `is still marked for ${describeParty(owner)}`;
  return {
    type: 'drift',
    object: ref,
    releases: [taker, owner],
    message: `${describeObject(ref)} belongs to ${describeParty(taker)} but ${flaw}`,
    fix: unmarkCommand(ref),
  };
}

function leftover(ref: ObjectRef, owner: PartyName): Finding {
  const marked = `${describeObject(ref)} is marked for ${describeParty(owner)}`;
  const caution = 'unless its data is needed, or that release is about to adopt it';
  return {
    type: 'leftover',
    object: ref,
    releases: [owner],
    message: `${marked}, but no release holds it`,
    fix: `kubectl delete ${kubectlTarget(ref)}  # ${caution}`,
  };
}

function override({ ref, object, marks }: MarkedObject, now: number): Finding | undefined {
  const active = activeOverride(object.metadata, now);
  if (!active) return undefined;
  const reason = active.reason ? `: ${active.reason}` : '';
  return {
    type: 'override',
    object: ref,
    releases: marks.owner ? [marks.owner] : [],
    message: describeOverride(ref, active.until) + reason,
    fix: endOverrideCommand(ref),
  };
}
