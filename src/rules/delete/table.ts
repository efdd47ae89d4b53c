/** The DELETE table. The first row that matches wins, so the order here is the meaning. */
import { DISOWNED_FROM } from '../../model/names';
import { describeObject, hasController, isContainer } from '../../model/objects';
import { summarise } from '../../util/text';
import { describeOwner, trackersOf } from '../../sources/tracking';
import type { Contained, Dropper } from '../../model/claims';
import { ownerOf, type ReleaseId } from '../../sources/helm/marks';
import { findActor } from './actor';
import type { Allow, Decision, Refuse, Rule } from '../../model/decision';
import { activeOverride, overrideCommand, overrideUsed } from '../override';
import type { DeleteRequest, Situation } from '../../model/request';
import { isExempt } from '../scope';

type Deleting = Situation<DeleteRequest>;

function releases(ids: ReleaseId[]): string {
  return `${ids.length === 1 ? 'release' : 'releases'} ${summarise(ids)}`;
}

function describeContained(contained: Contained[]): string {
  const described = contained.map(
    ({ release, object }) =>
      `${object ? describeObject(object) : 'the records'} of release ${release}`,
  );
  return summarise([...new Set(described)].sort());
}

function refuse({ request, now }: Deleting, rule: Rule, message: string, advice: string): Refuse {
  return {
    action: 'refuse',
    code: 403,
    rule,
    message,
    advice,
    command: overrideCommand(request.ref, now),
    owner: ownerOf(request.oldObject.metadata),
  };
}

function allow({ request }: Deleting, rule: Rule, notice: Allow['notice'], message: string): Allow {
  return { action: 'allow', notice, rule, message, owner: ownerOf(request.oldObject.metadata) };
}

function isGivenUp({ claims }: Deleting, owner: ReleaseId): boolean {
  return claims.surrenderedBy === owner && !claims.holders.includes(owner);
}

function predatesFailure({ request }: Deleting, { undoingSince }: Dropper): boolean {
  if (undoingSince === undefined) return false;
  return Date.parse(request.oldObject.metadata.creationTimestamp ?? '') < undoingSince;
}

function ownDelete(actor: Dropper, owner: ReleaseId | undefined): Allow {
  return {
    action: 'allow',
    notice: 'logged',
    rule: 'own-delete',
    message: 'a release deleted its own object',
    owner,
    actor: actor.release,
    routine: actor.phase === 'in-flight' && actor.release === owner,
  };
}

function byRelease(situation: Deleting, actor: Dropper, owner: ReleaseId | undefined): Decision {
  const {
    request: {
      ref,
      oldObject: { metadata },
    },
    claims,
    policy,
  } = situation;
  const keep = (rule: Rule, why: string, advice: string): Refuse => ({
    ...refuse(
      situation,
      rule,
      `release ${actor.release} may not delete ${describeObject(ref)}: ${why}`,
      actor.forHook ? 'Rename the hook' : advice,
    ),
    // Helm skips a 404 and finishes, where a 403 wedges the release. But it would wait for a hook's
    // object to vanish, and a stale actor may really be a person with kubectl.
    code: policy.refusal === 'skip' && !actor.forHook && actor.phase !== 'stale' ? 404 : 403,
    actor: actor.release,
  });

  if (owner && owner !== actor.release && !isGivenUp(situation, owner))
    return keep(
      'foreign-owner',
      `release ${owner} owns it`,
      'If it has moved on purpose, all is well',
    );

  const otherHolders = claims.holders.filter((holder) => holder !== actor.release);
  if (otherHolders.length) {
    return {
      ...keep(
        'held-by-another',
        `it is held by ${releases(otherHolders)}`,
        'It goes when its last holder drops it',
      ),
      surrender: owner === actor.release,
    };
  }

  if (metadata.annotations?.[DISOWNED_FROM] === actor.release)
    return keep(
      'disowned',
      'it was handed out of Helm',
      'Delete it with kubectl if it is not needed',
    );

  const tracker = trackersOf(metadata, ref).find((id) => !actor.ownTrackers.includes(id));
  if (tracker) {
    return {
      ...keep(
        'gitops-owner',
        `${describeOwner(tracker)} has taken it over`,
        'If that is not so, remove its tracking marks',
      ),
      owner: tracker,
    };
  }

  const atRisk = claims.contained.filter(
    ({ release, object }) => !object || release !== actor.release,
  );
  if (atRisk.length)
    return keep(
      'contains-held',
      `that would destroy ${describeContained(atRisk)}`,
      'Move or uninstall those first',
    );

  if (predatesFailure(situation, actor)) {
    return keep(
      'adopted-by-failed',
      'it is older than the failed revision that adopted it',
      'Mend the release and run it again',
    );
  }

  return ownDelete(actor, owner);
}

function directDelete(situation: Deleting, message: string): Decision {
  const { directDeletes } = situation.policy;
  if (directDeletes === 'deny')
    return refuse(situation, 'direct-delete', message, 'Remove it through Helm');
  const notice = directDeletes === 'warn' ? 'warned' : 'recorded';
  return allow(situation, 'direct-delete', notice, message);
}

function byAnyoneElse(situation: Deleting, owner: ReleaseId | undefined): Decision {
  const {
    request: { ref, user, oldObject },
    claims: { holders, contained, unannouncedHooks },
    policy,
  } = situation;
  const object = describeObject(ref);

  const hookOf =
    owner && holders.includes(owner)
      ? unannouncedHooks.find((release) => release !== owner)
      : undefined;
  if (hookOf) {
    const message = `${object} belongs to release ${owner}, and release ${hookOf} has a test or pre-delete hook by its name`;
    return { ...refuse(situation, 'hook-collision', message, 'Rename the hook'), actor: hookOf };
  }

  if (holders.length && policy.gitOpsUsers(user)) {
    const [tracker] = trackersOf(oldObject.metadata, ref);
    const message = `${tracker ? describeOwner(tracker) : 'a GitOps controller'} may not prune ${object}: it is held by ${releases(holders)}`;
    return {
      ...refuse(situation, 'gitops-prune', message, 'Remove its tracking marks to finish the move'),
      actor: tracker,
    };
  }

  if (holders.length || contained.length) {
    const message = holders.length
      ? `${object} is held by ${releases(holders)}`
      : `deleting ${object} destroys ${describeContained(contained)}`;
    return directDelete(situation, message);
  }

  return allow(situation, 'unclaimed', 'silent', 'no release holds the object');
}

function isControllersOwn({ request }: Deleting): boolean {
  const { metadata } = request.oldObject;
  return (
    !ownerOf(metadata) &&
    hasController(metadata) &&
    !isContainer(request.ref) &&
    metadata.annotations?.[DISOWNED_FROM] === undefined
  );
}

export function decideDelete(situation: Deleting): Decision {
  const {
    request: {
      ref,
      user,
      oldObject: { metadata },
    },
    claims,
    now,
  } = situation;
  const owner = ownerOf(metadata);

  if (isExempt(situation) || metadata.deletionTimestamp || isControllersOwn(situation))
    return allow(situation, 'exempt', 'silent', 'the request is exempt');

  const actor = findActor(claims, user, owner);
  const override = activeOverride(metadata, now);
  if (override) return { ...overrideUsed(ref, metadata, override), actor: actor?.release };

  return actor ? byRelease(situation, actor, owner) : byAnyoneElse(situation, owner);
}
