/** Argo CD's cache can lag, so it may prune an object whose tracking marks were just removed. */
import { needsCatchUp } from '../../../src/rules/inquiries';
import { judge } from '../../../src/rules/judge';
import { parseReview } from '../../../src/server/review';
import { application, ARGO, pruning } from '../../support/gitops-parties';
import { knowledgeOf, NOW } from '../../support/judge';
import { claim, review } from '../../support/objects';

const data = claim('data', { namespace: 'prod' });

async function judged(party, user) {
  const { request } = parseReview(review('DELETE', { oldObject: data, user }));
  return judge(await knowledgeOf([party], { protect: 'keep' }), request, NOW);
}

test('until the guard has heard of the sync, it catches up before it lets the claim go', async () => {
  const idle = application('shop', { wants: [], prunes: [data] });
  expect(needsCatchUp(await judged(idle, ARGO), { isLive: true, slowReleases: [] })).toBe(true);
  expect(needsCatchUp(await judged(idle, 'alice'), { isLive: true, slowReleases: [] })).toBe(false);
});

test('once it has, the claim is kept', async () => {
  const { outcomes } = await judged(pruning('shop', [data]), ARGO);
  expect(outcomes[0].decision).toMatchObject({ action: 'refuse', rule: 'protected' });
});
