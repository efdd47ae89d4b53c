/** The findings that come from holding one live object's metadata against the ledger. */
import { contendersFor, type Facts, holdersAgainst, takersOf } from '../../model/facts';
import type { Finding } from '../../model/finding';
import { managersOf } from '../../model/managed-fields';
import type { MarkedObject } from '../../model/marks';
import { DISOWNED_FROM } from '../../model/names';
import { describeObject, hasController, kubectlTarget, type ObjectRef } from '../../model/objects';
import {
  describeParty,
  describeRelease,
  includesParty,
  isGitOps,
  isRelease,
  namesOf,
  type Party,
  type PartyName,
  type PartyRef,
} from '../../model/party';
import { activeOverride, describeOverride, endOverrideCommand } from '../../rules/override';
import { helmCommand, markCommand, retireCommand, unmarkCommand } from '../../sources/helm/tool';
import type { Sources } from '../../sources/sources';
import { isKeptOnPurpose } from '../../sources/marks';
import { KNOWN_TOOLS, partyNamed } from '../../sources/tools';
import { summarise } from '../../util/text';
import type { Simulator } from '../shared/simulator';
import type { Leftovers } from './leftovers';

export class ObjectInspector {
  /** Their latest revisions cannot be read, so they may hold anything that is marked for them. */
  private readonly unreadableParties: Set<PartyName>;
  /** By id: each release that was left behind, and the GitOps parties that succeeded it. */
  private readonly successions = new Map<string, { release: Party; successors: Set<PartyName> }>();
  /** The ids of the releases that hold some object which no GitOps tool has taken over. */
  private readonly stillHolding = new Set<string>();

  constructor(
    private readonly sources: Sources,
    private readonly simulator: Simulator,
    private readonly leftovers: Leftovers,
  ) {
    const unreadable = sources.releases.all().filter(({ latest }) => latest?.content?.problem);
    this.unreadableParties = new Set(unreadable.map(({ party }) => party.name));
  }

  findings(target: MarkedObject): Finding[] {
    const findings = [this.ownership(target), override(target, this.simulator.now)];
    return findings.filter((finding) => finding !== undefined);
  }

  /** Call this and the next after the last object. */
  isLeftBehind({ id }: Party): boolean {
    return this.successions.has(id);
  }

  leftBehindFindings(): Finding[] {
    return [...this.successions.values()].map(({ release, successors }) => {
      const names =
        summarise([...successors].map(partyNamed).map(describeParty)) || 'a GitOps tool';
      const caution = this.stillHolding.has(release.id)
        ? 'but first put its other objects into Git, or nothing will manage them'
        : 'its objects stay; helm uninstall would try to delete them';
      return {
        type: 'left-behind',
        object: null,
        releases: [release.name, ...successors],
        message: `${describeParty(release)} was left behind when ${names} took it over`,
        fix: `${retireCommand(release)}  # ${caution}`,
      };
    });
  }

  private noteSuccessions({ marks }: MarkedObject, { holders, leftBehind }: Facts): void {
    const successors = namesOf([...marks.trackers, ...holders.filter(isGitOps)]);
    for (const release of leftBehind) {
      const known = this.successions.get(release.id)?.successors ?? [];
      this.successions.set(release.id, { release, successors: new Set([...known, ...successors]) });
    }
    // A tool that found an object as it wanted it has not written to it, and only lists it.
    if (successors.length > 0) return;
    for (const holder of holders) {
      if (!includesParty(leftBehind, holder)) this.stillHolding.add(holder.id);
    }
  }

  private ownership(target: MarkedObject): Finding | undefined {
    const facts = this.simulator.factsAbout(target);
    const isBeingDropped = facts.droppers.some(
      ({ party, phase, isExpected }) => isRelease(party) && phase === 'in-flight' && isExpected,
    );
    if (isBeingDropped || target.object.metadata.deletionTimestamp) return undefined;

    this.noteSuccessions(target, facts);
    const [holder] = facts.holders;
    if (holder && contendersFor(facts).length > 1) return this.contested(target, facts, holder);
    const release = holdersAgainst(facts, 'GitOps').find(isRelease);
    if (release) return wrongMarks(target, release.name);
    return facts.leftBehind.length > 0 ? undefined : this.unheld(target, facts);
  }

  /** For an object that no release holds. */
  private unheld(target: MarkedObject, facts: Facts): Finding | undefined {
    if (!facts.owner) return this.forgotten(target, facts);
    if (!this.isAbandoned(target, facts.owner)) return undefined;
    const [taker] = [...facts.holders, ...takersOf(facts)];
    if (taker) return staleMarks(target.ref, facts.owner, taker);
    // The advice on a leftover depends on objects that are not listed yet.
    this.leftovers.add(target, facts.owner);
    return undefined;
  }

  /** Before 1.9, Flux takes an object out of its inventory even if its prune was refused. */
  private forgotten({ ref, object, marks }: MarkedObject, facts: Facts): Finding | undefined {
    const { ledger } = this.sources;
    const tracker = takersOf(facts).find(
      ({ name, tool }) => tool.announcesPrunes === 'never' && ledger.partiesNamed(name).length > 0,
    );
    // Endpoints get the labels of their Service from the control plane.
    const isApplied = marks.trackingFields.some((field) =>
      managersOf(object.metadata, field).some((one) => KNOWN_TOOLS.isGitOpsWriter(one)),
    );
    const isCopyOrKept = !isApplied || isKeptOnPurpose(object.metadata);
    if (!tracker?.isInSight || isCopyOrKept || ledger.itemsFor(ref).length > 0) return undefined;
    const marked = `${describeObject(ref)} is marked for ${describeParty(tracker)}`;
    return {
      type: 'leftover',
      object: ref,
      releases: [tracker.name],
      message: `${marked}, which does not list it`,
      fix: `kubectl get ${kubectlTarget(ref)}  # put it back into Git, or delete it`,
    };
  }

  /** One finding for the whole tug of war, however often the owner changes. */
  private contested(target: MarkedObject, facts: Facts, firstHolder: Party): Finding {
    const contenders = contendersFor(facts);
    const keeper = takersOf(facts)[0]?.name ?? facts.owner;
    const others = facts.holders.filter((holder) => holder.name !== keeper);
    const quitter = others.find(isRelease) ?? others[0] ?? firstHolder;
    const names = summarise(contenders.map(describeParty));
    return {
      type: 'contested',
      object: target.ref,
      releases: namesOf(contenders),
      message: `${describeObject(target.ref)} is contested by ${names}`,
      fix: this.howToQuit(quitter, target),
    };
  }

  private howToQuit(quitter: Party, target: MarkedObject): string {
    if (isGitOps(quitter)) {
      const show = `kubectl get ${kubectlTarget(target.ref)}`;
      return `${show}  # then remove it from the source of ${describeParty(quitter)}`;
    }
    const { decision } = this.simulator.deleteBy(quitter, target);
    const condition =
      decision.action === 'refuse'
        ? 'once that chart no longer lists it, and the guard enforces'
        : `but first end what lets its delete pass (${decision.rule}), or it is lost`;
    return `${helmCommand(quitter, 'upgrade', 'CHART')}  # ${condition}`;
  }

  private isAbandoned({ ref, object, marks }: MarkedObject, owner: PartyName): boolean {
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
  const flaw = owner === holder ? 'lacks its marks' : `is marked for ${describeRelease(owner)}`;
  return {
    type: 'drift',
    object: ref,
    releases: [...new Set([holder, owner])],
    message: `${describeObject(ref)} is held by ${describeRelease(holder)} but ${flaw}`,
    fix: markCommand(ref, holder),
  };
}

function staleMarks(ref: ObjectRef, owner: PartyName, taker: PartyRef): Finding {
  const flaw = `is still marked for ${describeRelease(owner)}`;
  return {
    type: 'drift',
    object: ref,
    releases: [taker.name, owner],
    message: `${describeObject(ref)} belongs to ${describeParty(taker)} but ${flaw}`,
    fix: unmarkCommand(ref),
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
