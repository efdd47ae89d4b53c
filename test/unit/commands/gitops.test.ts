/** `scan`, `explain` and `plan` on a cluster that has Applications and Kustomizations. */
import { viewCluster } from '../../../src/commands/shared/cluster-view';
import { countLedgerFindings } from '../../../src/sources/ledger-findings';
import { admitDelete } from '../../support/admission';
import { cliJson, registration } from '../../support/cli';
import {
  application,
  ARGO,
  created,
  FLUX,
  kustomization,
  labelledBy,
  pruning,
  revision,
  superseded,
  trackedBy,
  withStatus,
} from '../../support/gitops-parties';
import { knowledgeOf, NOW } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import { configMap, configMaps, namespaceObject } from '../../support/objects';
import { HOUR, owned, ownedBy, stamp, X } from '../../support/situations';

function clusterOf(objects) {
  const cluster = new MemoryCluster([registration(), ...objects]);
  cluster.serve('argoproj.io/v1alpha1', 'Application', { namespaced: true });
  cluster.serve('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', { namespaced: true });
  return cluster;
}

const run = async (line, objects) => (await cliJson(line, { cluster: clusterOf(objects) })).json;

const TRACKED = trackedBy('shop', owned('a'));
const leftBehind = (objects = X) => [superseded(1, HOUR, objects), revision(2, 600, { objects })];
const ADOPTED = [superseded(1, 2 * HOUR, []), revision(2, 600)];

describe('scan', () => {
  test('offers to retire the records of a release that was left behind', async () => {
    expect(await run('scan', [...leftBehind(), TRACKED, application('shop')])).toMatchObject([
      {
        type: 'left-behind',
        releases: ['prod/a', 'argocd:shop'],
        fix: expect.stringMatching(
          /^kubectl delete secret -l owner,status,version,name=a.*objects stay/,
        ),
      },
    ]);
  });

  test('warns if the release still has an object to itself', async () => {
    const own = ownedBy('a', configMap('own', { namespace: 'prod' }));
    const objects = [...leftBehind(configMaps('x', 'own')), TRACKED, own, application('shop')];
    expect(await run('scan', objects)).toMatchObject([
      { type: 'left-behind', fix: expect.stringContaining('first put its other objects into Git') },
    ]);
  });

  test('calls an adopted object contested', async () => {
    expect(await run('scan', [...ADOPTED, TRACKED, application('shop')])).toMatchObject([
      { type: 'contested', releases: ['argocd:shop', 'prod/a'] },
    ]);
  });

  test('finds nothing in the marks of an Application that is gone since the adoption', async () => {
    expect(await run('scan', [...ADOPTED, TRACKED])).toEqual([]);
  });
});

test.each([
  ['resources that are no list', withStatus(application('bad'), { resources: {} })],
  ['a resource without a kind', withStatus(application('bad'), { resources: [{ name: 'x' }] })],
  ['too many resources', application('bad', { wants: Array(20_001).fill(X[0]) })],
  ['an odd id', withStatus(kustomization('bad'), { inventory: { entries: [{ id: 'x' }] } })],
])('a status with %s is reported, and affects no other party', async (_name, bad) => {
  const objects = [
    bad,
    application('shop'),
    trackedBy('shop', configMap('x', { namespace: 'prod' })),
  ];
  expect(await run('scan -A', objects)).toMatchObject([
    { type: 'unreadable', object: { kind: bad.kind, name: 'bad' } },
  ]);
  expect(await countLedgerFindings(await knowledgeOf(objects), NOW)).toMatchObject({
    unreadable: 1,
    contested: 0,
  });
  expect((await run('explain cm/x', objects)).holders).toEqual(['argocd:shop']);
});

/** The server starts as a replica does, with only the current revisions read. */
async function serversAnswer(object, objects, user) {
  const cluster = { api: clusterOf(objects), namespace: 'prod', guardNamespace: 'release-guard' };
  const clock = jest.spyOn(Date, 'now').mockReturnValue(NOW);
  try {
    const view = await viewCluster(cluster, { onProgress() {}, onNote() {} });
    return (await admitDelete(view, object, undefined, user)).entry;
  } finally {
    clock.mockRestore();
  }
}

const NAMESPACE = namespaceObject('inner');
const INSIDE = created(HOUR, configMap('x', { namespace: 'inner' }));

describe.each([
  {
    by: 'argocd:shop',
    user: ARGO,
    markedBy: trackedBy,
    wanting: (object) => application('shop', { wants: [object] }),
    dropping: (object) => pruning('shop', [object]),
  },
  {
    by: 'flux:flux/shop',
    user: FLUX,
    markedBy: labelledBy,
    wanting: (object) => kustomization('shop', { lists: [object] }),
    dropping: (object) => kustomization('shop', { lists: [object] }),
  },
])('with $by', ({ by, user, markedBy, wanting, dropping }) => {
  const inner = [...leftBehind([INSIDE]), markedBy('shop', ownedBy('a', INSIDE))];
  test.each([
    ['an object that a release was left with', owned('a'), leftBehind(), 'own-delete'],
    ['an object that a release adopted', owned('a'), ADOPTED, 'gitops-prune'],
    ['a shared object', owned('a'), [application('next')], 'gitops-prune'],
    [
      "a Namespace with a release's object",
      NAMESPACE,
      [...leftBehind([INSIDE]), ownedBy('a', INSIDE)],
      'contains-held',
    ],
    ['a Namespace with an object that a release was left with', NAMESPACE, inner, 'own-delete'],
  ])('explain and the server agree on %s', async (_name, unmarked, others, rule) => {
    const object = markedBy('shop', unmarked);
    const answer = await serversAnswer(object, [object, ...others, dropping(object)], user);
    const line = `explain ${object.kind}/${object.metadata.name}`;
    const { deletes } = await run(line, [object, ...others, wanting(object)]);
    const { verdict, message } = answer;
    expect(answer).toMatchObject({ rule, actor: by });
    expect(deletes.find((one) => one.by === by)).toMatchObject({ rule, verdict, message });
  });

  test.each([
    ['still wants the object', [wanting(X[0])], 'gitops-owner'],
    ['is gone since the adoption', [], 'own-delete'],
  ])('plan and the server agree on an uninstall when it %s', async (_name, parties, rule) => {
    const object = markedBy('shop', owned('a'));
    const steps = await run('plan a --uninstall', [object, ...parties, ...ADOPTED]);
    const leaving = revision(2, 600, {
      status: 'uninstalling',
      stamp: stamp(1, { deployed: true }),
    });
    const answer = await serversAnswer(object, [object, ...parties, ADOPTED[0], leaving], 'alice');
    expect([answer.rule, ...steps.map((step) => step.rule)]).toEqual([rule, rule]);
  });
});

test("explain and the server agree on a Namespace with only Flux's own object", async () => {
  const object = labelledBy('shop', NAMESPACE);
  const party = kustomization('shop', { lists: [NAMESPACE, INSIDE] });
  const objects = [object, labelledBy('shop', INSIDE), party];
  const { rule, verdict } = await serversAnswer(object, objects, FLUX);
  const { deletes } = await run('explain ns/inner', objects);
  expect(deletes[0]).toMatchObject({ by: 'flux:flux/shop', rule, verdict });
});
