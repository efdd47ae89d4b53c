/** The one fork between the tools: they differ in how the guard learns who sent a delete. */
import type { Dropper } from '../../model/facts';
import type { Deleting } from '../judgement';
import { gitOpsSenders, isGitOpsAccount, prunerOf } from './gitops-senders';
import { releaseSenders, suspectsOf } from './release-senders';
import type { Senders } from './sender';

/**
 * A GitOps account's deletes are mostly its controller's. But Helm may run under that account too,
 * and a record with no stamp may be anyone's. A release that is stuck, or only once listed the
 * object, would stop a pruner for good. So beside a pruner, it takes more to suspect a release.
 */
function suspectsOnGitOpsAccount(situation: Deleting): Dropper[] {
  const suspects = suspectsOf(situation);
  if (!prunerOf(situation)) return suspects;
  return suspects.filter(({ user, isExpected, phase }) => {
    if (user !== undefined) return user === situation.request.user;
    return isExpected && phase !== 'stale';
  });
}

export function sendersOf(situation: Deleting): Senders {
  const { request, policy } = situation;
  if (!policy.gitOpsUsers(request.user)) {
    const suspects = suspectsOf(situation);
    const isByGitOps = suspects.length === 0 && isGitOpsAccount(situation);
    return isByGitOps ? gitOpsSenders(situation) : releaseSenders(situation, suspects);
  }
  const suspects = suspectsOnGitOpsAccount(situation);
  const releases = releaseSenders(situation, suspects);
  if (suspects.some(({ user }) => user === request.user)) return releases;
  // No stamp says that Helm is using the account, so the delete must be right for both sides.
  const gitOps = gitOpsSenders(situation);
  const possible = [...releases.possible, ...gitOps.possible];
  return { ...gitOps, possible, actor: gitOps.actor ?? releases.actor };
}
