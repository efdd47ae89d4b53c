import { policyFrom } from '../../src/commands/shared/policy-file';
import { Discovery } from '../../src/kube/discovery';
import { Ledger } from '../../src/ledger/ledger';
import { ServedTypes } from '../../src/sources/served-types';
import { MemoryCluster } from '../support/memory-cluster';
import { memoryLog } from '../support/memory-log';
import { withMarks } from '../../src/sources/marks';
import { MAX_SURVEYED, Surveyor } from '../../src/sources/surveyor';
import { SECOND } from '../../src/util/time';
import { elapse, useFakeTime } from '../support/fake-time';
import { NOW } from '../support/judge';
import { configMap, crd, namespaceObject, widget } from '../support/objects';
import { ScriptedApi } from '../support/scripted-api';
import { ownedBy } from '../support/situations';

useFakeTime();

const TYPES = ['ConfigMap', 'Secret', 'PersistentVolumeClaim', 'Namespace'].map((kind) => ({
  apiVersion: 'v1',
  group: '',
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: kind !== 'Namespace',
  listable: true,
}));
const FINDER = {
  typesOf: (kinds) => TYPES.filter(({ kind }) => kinds.includes(kind)),
  allTypes: () => TYPES,
};
const KINDS = ['ConfigMap', 'Namespace'];

let api;
beforeEach(() => {
  api = new ScriptedApi();
  api.put('configmaps', ownedBy('b', configMap('x', { namespace: 'shop' })));
  api.put('configmaps', configMap('elsewhere', { namespace: 'dev' }));
  api.put('secrets', { metadata: { name: 'unlisted', namespace: 'shop' } });
  api.put('persistentvolumeclaims', { metadata: { name: 'data', namespace: 'shop' } });
});

function survey(object = namespaceObject('shop'), finder = FINDER, protect = undefined) {
  const group = object.kind === 'Namespace' ? '' : 'apiextensions.k8s.io';
  const ref = { group, kind: object.kind, namespace: '', name: object.metadata.name };
  const surveyor = new Surveyor(api, finder, policyFrom({ protect }).protect);
  return surveyor.survey(withMarks(ref, object), KINDS, NOW + SECOND);
}

const namesIn = ({ objects }) => objects.map(({ ref }) => ref.name).sort();

describe('a Namespace', () => {
  test("is searched for the party's kinds and for claims, which alone are read whole", async () => {
    const found = await survey();
    expect(namesIn(found)).toEqual(['data', 'x']);
    expect(found.kinds.sort()).toEqual(['ConfigMap', 'PersistentVolumeClaim']);
    expect(found.objects.find(({ ref }) => ref.name === 'x').marks.owner).toBe('prod/b');
    expect(found.failure).toBeUndefined();
    expect(api.sent({ namespace: 'shop' })).toEqual(api.requests);
    const whole = api.requests.filter(({ metadataOnly }) => !metadataOnly);
    expect(whole.map(({ plural }) => plural)).toEqual(['persistentvolumeclaims']);
  });

  test.each([
    [{ kinds: ['secr*'], action: 'keep' }, ['data', 'unlisted', 'x']],
    [{ kinds: ['secr*'], action: 'allow' }, ['data', 'x']],
  ])('with the entry %j in protect is searched for %j', async (entry, names) => {
    expect(namesIn(await survey(undefined, undefined, [entry]))).toEqual(names);
    expect(api.sent({ plural: 'secrets' }).every(({ metadataOnly }) => metadataOnly)).toBe(true);
  });

  test.each([403, 404])('leaves a kind that answers %d to the ledger', async (status) => {
    api.fail({ plural: 'persistentvolumeclaims' }, status);
    expect(await survey()).toMatchObject({ kinds: ['ConfigMap'], failure: undefined });
  });

  test('has unknown contents after a 500', async () => {
    api.fail({ plural: 'configmaps' }, 500, Infinity);
    const { kinds, failure } = await survey();
    expect(failure).toBe('listing it failed (scripted 500)');
    expect(kinds).not.toContain('ConfigMap');
  });

  test('has unknown contents if discovery fails', async () => {
    const finder = { typesOf: () => Promise.reject(new Error('no discovery')) };
    expect((await survey(undefined, finder)).failure).toContain('no discovery');
  });

  describe.each([
    ['the server', (cluster) => new ServedTypes(cluster, new Ledger({}), memoryLog())],
    ['a command', (cluster) => Discovery.load(cluster)],
  ])('for %s, while the discovery of an API group fails,', (_name, finderFor) => {
    const SILENT = 'listing it failed (the API apps/v1 is not answering)';

    test.each([
      ['has unknown contents if a party lists one of its kinds', ['Deployment.apps'], [], SILENT],
      ['and if protect may name one', [], [{ kinds: ['deploy*'], action: 'keep' }], SILENT],
      ['but not otherwise', ['ConfigMap', 'Widget.gone.example'], [], undefined],
    ])('%s', async (_case, kinds, protect, failure) => {
      const cluster = Object.assign(new MemoryCluster(), { downVersions: ['apps/v1'] });
      const surveyor = new Surveyor(
        cluster,
        await finderFor(cluster),
        policyFrom({ protect }).protect,
      );
      const ref = { group: '', kind: 'Namespace', namespace: '', name: 'shop' };
      const found = await surveyor.survey(
        withMarks(ref, namespaceObject('shop')),
        kinds,
        NOW + SECOND,
      );
      expect(found.failure).toBe(failure);
    });
  });

  test('is given up at the deadline, with what was found by then', async () => {
    api.before({ plural: 'configmaps' }, () => new Promise(() => {}));
    const surveying = survey();
    await elapse(SECOND);
    const found = await surveying;
    expect([namesIn(found), found.failure]).toEqual([
      ['data'],
      'listing it failed (it took too long)',
    ]);
  });
});

describe('a CRD', () => {
  const version = (name, served, storage) => ({ name, served, storage });
  function withVersions(versions) {
    const definition = crd('example.com');
    return { ...definition, spec: { ...definition.spec, versions } };
  }

  test('is searched in every namespace', async () => {
    api.put('widgets', widget('example.com', 'one', { namespace: 'shop' }));
    api.put('widgets', widget('example.com', 'two', { namespace: 'dev' }));
    const { objects, kinds } = await survey(crd('example.com'));
    expect(objects.map(({ ref }) => ref.namespace)).toEqual(['shop', 'dev']);
    expect(kinds).toEqual(['Widget.example.com']);
  });

  test.each([
    ['its stored version', [version('v1', true, false), version('v2', true, true)], ['v2']],
    ['a served one otherwise', [version('v1', false, true), version('v2', true, false)], ['v2']],
    ['no version if none is served', [version('v1', false, true)], []],
  ])('is listed at %s', async (_name, versions, asked) => {
    await survey(withVersions(versions));
    const paths = asked.map((name) => `/apis/example.com/${name}/widgets`);
    expect(api.requests.map(({ path }) => path)).toEqual(paths);
  });

  test.each([
    [MAX_SURVEYED, undefined],
    [Infinity, `listing it failed (over ${MAX_SURVEYED} objects)`],
  ])('with %d instances ends with the failure %j', async (count, failure) => {
    let sent = 0;
    api.call = async (_method, _path, { query }) => {
      const items = Array(query.limit).fill({ metadata: { name: 'w', namespace: 'shop' } });
      sent += items.length;
      return { items, metadata: { continue: sent < count ? 'more' : undefined } };
    };
    expect((await survey(crd('example.com'))).failure).toBe(failure);
    expect(sent).toBeGreaterThanOrEqual(MAX_SURVEYED);
  });
});
