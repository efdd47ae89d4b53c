/** How the GitOps tools take a refusal: as a failed sync, whatever its status code. */
import type { MarkedObject } from '../../model/marks';
import { kubectlTarget } from '../../model/objects';
import {
  describeParty,
  includesParty,
  isGitOps,
  type Party,
  type PartyRef,
} from '../../model/party';
import type { Profile, Refused } from '../../model/tool';
import { shellWord } from '../../util/text';

type Advice = ReturnType<Profile['advise']>;

/** A tool does not prune what does not bear its marks. */
function untrackCommand({ ref, marks: { trackingFields } }: MarkedObject): string {
  const verb = trackingFields[0]?.section === 'labels' ? 'label' : 'annotate';
  const removals = trackingFields.map(({ key }) => shellWord(`${key}-`)).join(' ');
  return `kubectl ${verb} ${kubectlTarget(ref)} ${removals}`;
}

function adviceOnHeld({ target, facts, sender }: Refused, holders: Party[], first: Party): Advice {
  const isTracker = (party?: PartyRef): boolean =>
    facts.trackers.some(({ name }) => name === party?.name);
  if (holders.some(isTracker) && !isTracker(sender)) {
    return { advice: 'It has moved there, so leave it to that one' };
  }
  const name = describeParty(first);
  if (isGitOps(first)) {
    return { advice: `If it has moved, sync ${name}, which takes it over. Then sync this again` };
  }
  if (target.marks.trackingFields.length === 0) {
    return { advice: 'If a hook has its name, rename the hook' };
  }
  if (includesParty(facts.firstComers, first)) {
    return { advice: `Helm has run since the takeover. Drop it from the chart of ${name} too` };
  }
  const advice = `To finish its move to ${name}, remove its tracking marks and sync again`;
  return { advice, remedy: untrackCommand(target) };
}

function adviceOnProtected(target: MarkedObject): Advice {
  const byHand = 'or delete it with kubectl if it is not needed';
  if (target.marks.isReplacedBySync || target.marks.trackingFields.length === 0) {
    return { advice: `Stop the sync from replacing it, ${byHand}` };
  }
  const outsideGit = 'To keep it outside Git, remove its tracking marks and sync again';
  const advice = `Put it back into Git, ${byHand}. ${outsideGit}`;
  return { advice, remedy: untrackCommand(target) };
}

export const GITOPS_PROFILE: Profile = {
  mayNot: 'may not prune',
  someParty: 'a GitOps controller',
  skipsNotFound: false,
  advise(refused) {
    const { rule, holders = [] } = refused.objection;
    if (holders[0]) return adviceOnHeld(refused, holders, holders[0]);
    if (rule === 'protected') return adviceOnProtected(refused.target);
    return { advice: 'Move or remove those first, or keep it in Git' };
  },
  hookCollision: () => ({
    threat: "another Application's hook or forced sync would replace it",
    advice: 'Rename it in the other one',
  }),
  howToRemove: 'Remove it from Git',
};
