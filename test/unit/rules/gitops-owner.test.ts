import { configMap } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import {
  ARGO_MARKS,
  dropping,
  droppingObject,
  FLUX_MARKS,
  owned,
  unowned,
} from '../../support/situations';

const REFUSED = 'refuse gitops-owner 404 by a';
const trackedAs = (id) => owned('a', { annotations: { 'argocd.argoproj.io/tracking-id': id } });
const chartWrote = (metadata) => droppingObject('a', configMap('x', metadata));

testDeletes(
  {
    'a release may not prune what Argo CD tracks': {
      object: owned('a', ARGO_MARKS),
      expected: REFUSED,
    },
    'nor what Flux tracks': { object: owned('a', FLUX_MARKS), expected: REFUSED },
    "nor once Helm's marks are gone": { object: unowned(FLUX_MARKS), expected: REFUSED },
    'a tracking id that names another object is a copy': {
      object: trackedAs('shop:/ConfigMap:prod/y'),
      expected: 'allow own-delete by a',
    },
    'so is one that names another namespace': {
      object: trackedAs('shop:/ConfigMap:dev/x'),
      expected: 'allow own-delete by a',
    },
    "one of Flux's two labels is no mark": {
      object: owned('a', { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } }),
      expected: 'allow own-delete by a',
    },
    'the instance label is no mark': {
      object: owned('a', { labels: { 'app.kubernetes.io/instance': 'shop' } }),
      expected: 'allow own-delete by a',
    },
    "Flux's marks do not count when the release's own chart wrote them": {
      object: owned('a', FLUX_MARKS),
      records: chartWrote(FLUX_MARKS),
      expected: 'allow own-delete by a',
    },
    "nor do Argo CD's": {
      object: owned('a', ARGO_MARKS),
      records: chartWrote(ARGO_MARKS),
      expected: 'allow own-delete by a',
    },
    'but marks beyond those that the chart wrote do': {
      object: owned('a', { ...ARGO_MARKS, ...FLUX_MARKS }),
      records: chartWrote(ARGO_MARKS),
      expected: REFUSED,
    },
  },
  { records: dropping('a') },
);

test.each([
  ['Argo CD Application shop', 'argocd:shop', ARGO_MARKS],
  ['Flux Kustomization flux-system/apps', 'flux:flux-system/apps', FLUX_MARKS],
])('the refusal names %s as the owner', async (described, owner, tracking) => {
  const result = await judgeDelete({ object: owned('a', tracking), records: dropping('a') });
  expectRefusal(result, {
    code: 404,
    message: `release prod/a may not delete ConfigMap prod/x: ${described} has taken it over`,
    advice: 'If that is not so, remove its tracking marks',
  });
  expect(result.entries).toMatchObject([{ owner }]);
});
