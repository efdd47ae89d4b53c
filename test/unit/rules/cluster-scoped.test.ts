/** A manifest does not say whether a custom kind is namespaced, so the guard asks the cluster. */
import { countLedgerFindings } from '../../../src/sources/ledger-findings';
import { ServedTypes } from '../../../src/sources/served-types';
import { admitDelete } from '../../support/admission';
import { knowledgeOf, NOW } from '../../support/judge';
import { MemoryCluster } from '../../support/memory-cluster';
import { memoryLog } from '../../support/memory-log';
import { crd, namespaceObject, record, widget } from '../../support/objects';
import { droppingObject, ownedBy } from '../../support/situations';

const SHOP = namespaceObject('shop');
const DEFINITION = crd('example.com');

const listingWidget = (name, namespace) =>
  record({ name, namespace, storedIn: 'prod', objects: [widget('example.com', 'w')] });

async function replica(records, scope) {
  const cluster = new MemoryCluster();
  cluster.serve('example.com/v1', 'Widget', scope);
  const knowledge = await knowledgeOf(records);
  const servedTypes = new ServedTypes(cluster, knowledge.ledger, memoryLog());
  return { cluster, knowledge, servedTypes };
}

/** Release a prunes the container, while release shop/b lists a Widget. */
const pruning = (container) => [...droppingObject('a', container), listingWidget('b', 'shop')];

test.each([
  ['cluster-scoped', { namespaced: false }, 1],
  ['namespaced', { namespaced: true }, 0],
])('releases of two namespaces list a %s Widget of one name', async (_name, scope, contested) => {
  const records = [listingWidget('a', 'prod'), listingWidget('b', 'shop')];
  const { knowledge, servedTypes } = await replica(records, scope);
  await servedTypes.learnUnknown(1000);
  expect(await countLedgerFindings(knowledge, NOW)).toMatchObject({ contested });
});

test.each([
  ['cluster-scoped', { namespaced: false }, 'own-delete'],
  ['namespaced', { namespaced: true }, 'contains-held'],
])("a Namespace's prune asks about a %s Widget by itself", async (_name, scope, rule) => {
  const { knowledge, servedTypes } = await replica(pruning(SHOP), scope);
  const { entry } = await admitDelete(knowledge, ownedBy('a', SHOP), servedTypes);
  expect(entry).toMatchObject({ rule, actor: 'prod/a' });
});

test('the Namespace is kept while the scope cannot be learnt', async () => {
  const { cluster, knowledge, servedTypes } = await replica(pruning(SHOP), { namespaced: false });
  cluster.downVersions = ['example.com/v1'];
  const { entry } = await admitDelete(knowledge, ownedBy('a', SHOP), servedTypes);
  expect(entry).toMatchObject({ verdict: 'refuse', rule: 'contains-held' });
});

test("a cluster-scoped Widget still blocks its CRD's prune", async () => {
  const { knowledge, servedTypes } = await replica(pruning(DEFINITION), { namespaced: false });
  await servedTypes.learnUnknown(1000);
  const { entry } = await admitDelete(knowledge, ownedBy('a', DEFINITION), servedTypes);
  expect(entry).toMatchObject({
    verdict: 'refuse',
    rule: 'contains-held',
    message: expect.stringMatching(/Widget\S* w of release shop\/b/),
  });
});
