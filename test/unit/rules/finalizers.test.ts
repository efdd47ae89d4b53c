import { configMap } from '../../support/objects';
import { expectRefusal, judgeUpdate, testUpdates } from '../../support/rule-cases';
import {
  entryOf,
  holding,
  owned,
  rebuilt,
  setBy,
  STALE,
  timeAgo,
  unowned,
  upgrading,
  withMetadata,
} from '../../support/situations';

const KEEP = 'example.com/keep';
const RESTORED = { expected: 'restore restore', restored: [KEEP] };
const PASSES = { expected: 'allow nothing-lost' };
const REPORTED = { expected: 'allow finalizer-removal' };
const REFUSED = { expected: 'refuse finalizer-removal 403' };

const finalizedBy = (manager, finalizer = KEEP) =>
  owned('a', setBy(manager, { finalizers: [finalizer] }));
const terminating = (object) => withMetadata(object, { deletionTimestamp: timeAgo(5) });
const shared = { before: finalizedBy('operator'), after: owned('a'), records: [holding('a')] };

describe('a rebuild that drops a finalizer', () => {
  testUpdates(
    {
      'by another controller': { writer: 'other', ...RESTORED },
      'by an unknown writer': RESTORED,
      'of an object that no release holds': { writer: 'other', records: [], ...RESTORED },
      'by a general client that manages it': {
        before: finalizedBy('helm'),
        writer: 'helm',
        ...RESTORED,
      },
      'by the controller that manages it': { writer: 'operator', ...PASSES },
      'that is under neverRestore': {
        writer: 'other',
        policy: { neverRestore: ['example.com/*'] },
        ...PASSES,
      },
      "that is the garbage collector's": {
        before: finalizedBy('operator', 'orphan'),
        writer: 'other',
        ...PASSES,
      },
    },
    { ...shared, after: rebuilt(owned('a')) },
  );
});

describe("Argo CD's Replace=true that drops a finalizer", () => {
  const annotations = { 'argocd.argoproj.io/tracking-id': 'shop:/ConfigMap:prod/x' };
  const trackedWith = (manager) =>
    unowned({ ...setBy(manager, { finalizers: [KEEP] }), annotations });
  testUpdates(
    {
      'that a sync applied': { before: trackedWith('argocd-controller'), ...REPORTED },
      'that an earlier replace set': {
        before: trackedWith('argocd-application-controller'),
        ...REPORTED,
      },
      'that a controller set': { before: trackedWith('operator'), ...RESTORED },
      'when the user is not Argo CD': {
        before: trackedWith('argocd-controller'),
        user: 'alice',
        ...RESTORED,
      },
    },
    {
      after: rebuilt(unowned({ annotations })),
      user: 'system:serviceaccount:argocd:argocd-application-controller',
      records: [],
    },
  );
});

describe('an edit that only removes a finalizer', () => {
  testUpdates(
    {
      'by kubectl': REFUSED,
      'by kubectl, under restore': { policy: { finalizerRemoval: 'restore' }, ...RESTORED },
      'by kubectl, under allow': { policy: { finalizerRemoval: 'allow' }, ...REPORTED },
      'by kubectl, which manages it': { before: finalizedBy('kubectl-patch'), ...REPORTED },
      'by kubectl, where no release holds the object': { records: [], ...REPORTED },
      'by kubectl, under neverRestore': { policy: { neverRestore: [KEEP] }, ...REPORTED },
      'by kubectl apply, which also keeps its own notes': {
        after: owned('a', {
          annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}' },
        }),
        ...REFUSED,
      },
      'by Helm': { writer: 'helm', ...REFUSED },
      'by Flux': { writer: 'kustomize-controller', ...REFUSED },
      'by Argo CD': { writer: 'argocd-controller', ...REFUSED },
      'by Terraform': { writer: 'Terraform', ...REFUSED },
      'by the controller that manages it': { writer: 'operator', ...PASSES },
      'by another controller': { writer: 'helmet-controller', ...PASSES },
      'by an unknown writer': { writer: undefined, ...PASSES },
    },
    { ...shared, writer: 'kubectl-patch' },
  );
});

describe('an edit that removes a finalizer along with other changes', () => {
  testUpdates(
    {
      'by a general client': RESTORED,
      'by a general client that adds its own instead': {
        after: owned('a', { finalizers: ['example.com/other'] }),
        ...RESTORED,
      },
      'by a general client that manages it': { before: finalizedBy('helm'), ...REPORTED },
      'by a controller': { writer: 'other', ...PASSES },
    },
    { ...shared, after: { ...owned('a'), data: { key: 'changed' } }, writer: 'helm' },
  );
});

describe('on a terminating object', () => {
  const rebuild = rebuilt(unowned());
  testUpdates(
    {
      "another writer's rebuild gets the finalizer back, and no marks": {
        after: rebuild,
        writer: 'other',
        ...RESTORED,
      },
      "an unknown writer's rebuild does not": { after: rebuild, ...PASSES },
      "nor does its manager's": { after: rebuild, writer: 'operator', ...PASSES },
      'kubectl may remove it by patch': { writer: 'kubectl-patch', ...REPORTED },
      'Flux finishes its own clean-up unreported': {
        before: terminating(finalizedBy('helm-controller')),
        writer: 'helm-controller',
        ...PASSES,
      },
    },
    { ...shared, before: terminating(shared.before), after: terminating(shared.after) },
  );
});

test('the refusal names the writer, the finalizer and the holder', async () => {
  expectRefusal(await judgeUpdate({ ...shared, writer: 'kubectl-patch' }), {
    code: 403,
    message:
      `kubectl-patch may not remove finalizer ${KEEP} from ConfigMap prod/x: ` +
      'another controller set it, and release prod/a holds the object',
    advice: 'Let its controller remove it',
  });
});

test('a removal that is allowed joins the trail', async () => {
  const { entries } = await judgeUpdate({ ...shared, writer: 'kubectl-patch', records: [] });
  expect(entries).toMatchObject([
    {
      id: expect.any(String),
      message: `kubectl-patch removed finalizer ${KEEP} from ConfigMap prod/x`,
    },
  ]);
});

describe('a person removes a finalizer and changes the data too', () => {
  testUpdates(
    {
      'with kubectl patch': { ...REFUSED, noted: [KEEP] },
      'with kubectl edit': { writer: 'kubectl-edit', ...REFUSED, noted: [KEEP] },
      'under allow': { policy: { finalizerRemoval: 'allow' }, ...REPORTED },
      'under restore': { policy: { finalizerRemoval: 'restore' }, ...RESTORED, noted: [KEEP] },
      'in a dry run': { dryRun: true, ...REFUSED },
      'with kubectl apply, which may just have forgotten it': {
        writer: 'kubectl-client-side-apply',
        policy: { finalizerRemoval: 'allow' },
        ...RESTORED,
      },
    },
    {
      ...shared,
      after: { ...owned('a'), data: { key: 'changed' } },
      writer: 'kubectl-patch',
      noted: [],
    },
  );
});

describe('a manifest with a null creation time leaves out a finalizer', () => {
  const OTHER = 'example.com/other';
  const listing = (...finalizers) => ({ objects: [configMap('x', { finalizers })] });
  const retiring = (age) => [holding('a', listing(KEEP)), upgrading('a', age, listing())];
  const lastApplied = (...finalizers) => ({
    annotations: {
      'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(
        configMap('x', { finalizers }),
      ),
    },
  });
  const appliedBy = (...managers) => {
    const set = { finalizers: [KEEP] };
    const managedFields = managers.map((one) => entryOf(one, set, { operation: 'Apply' }));
    return owned('a', { ...set, managedFields });
  };
  testUpdates(
    {
      "that the chart's last revision had": { records: retiring(1), ...REPORTED },
      'whatever the field manager is called': {
        records: retiring(1),
        writer: 'helm-controller',
        ...REPORTED,
      },
      "and a controller's too": {
        before: owned('a', { finalizers: [KEEP, OTHER] }),
        records: retiring(1),
        expected: ['restore restore', 'allow finalizer-removal'],
        restored: [OTHER],
      },
      'that the new revision still has': {
        records: [holding('a', listing(KEEP)), upgrading('a', 1, listing(KEEP))],
        ...RESTORED,
      },
      'long after the upgrade fell silent': { records: retiring(STALE), ...RESTORED },
      'that kubectl last applied': {
        before: withMetadata(shared.before, lastApplied(KEEP)),
        after: rebuilt(owned('a', lastApplied())),
        writer: 'kubectl-client-side-apply',
        ...REPORTED,
      },
      'that kubectl never applied': {
        before: withMetadata(shared.before, lastApplied()),
        after: rebuilt(owned('a', lastApplied())),
        writer: 'kubectl-client-side-apply',
        ...RESTORED,
      },
      'that kubectl last applied, in a write with no new manifest': {
        before: withMetadata(shared.before, lastApplied(KEEP)),
        writer: 'kubectl-replace',
        ...RESTORED,
      },
      'that the writer alone applied server-side': { before: appliedBy('helm'), ...REPORTED },
      'that another manager applied too': { before: appliedBy('helm', 'operator'), ...RESTORED },
      'that the writer applied, and a chart still lists': {
        before: appliedBy('helm'),
        records: [holding('a', listing(KEEP))],
        ...RESTORED,
      },
    },
    { ...shared, before: finalizedBy('helm'), after: rebuilt(owned('a')), writer: 'helm' },
  );
});

describe('a rebuild in which no manager advanced', () => {
  const data = (manager, rest) => entryOf(manager, {}, { fieldsV1: { 'f:data': {} }, ...rest });
  const finalizerOf = (manager) => entryOf(manager, { finalizers: [KEEP] });
  function write(manager, surviving) {
    const own = finalizerOf(manager);
    const hasData = surviving.some((entry) => entry.manager === manager);
    if (hasData) own.fieldsV1['f:data'] = {};
    const others = surviving.filter((entry) => entry.manager !== manager);
    return {
      before: unowned({ finalizers: [KEEP], managedFields: [own, ...others] }),
      after: rebuilt(unowned({ managedFields: surviving })),
    };
  }
  testUpdates({
    'is taken for that of the sole manager of what survived': {
      ...write('operator', [data('operator')]),
      ...PASSES,
    },
    'whoever manages the status': {
      ...write('operator', [data('operator'), data('other', { subresource: 'status' })]),
      ...PASSES,
    },
    'but not if two managers survived': {
      ...write('operator', [data('operator'), data('other')]),
      ...RESTORED,
    },
    'nor if that one is a general client': { ...write('helm', [data('helm')]), ...RESTORED },
    "a platform API's gets Flux's finalizer back": {
      ...write('helm-controller', [data('platform-api')]),
      ...RESTORED,
    },
  });
});
