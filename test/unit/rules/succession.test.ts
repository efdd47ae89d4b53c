/**
 * A release and a GitOps tool both have a claim. The object was created an hour ago, and by default
 * the tool last wrote it a minute ago.
 */
import {
  application,
  ARGO,
  ARGO_ELSEWHERE,
  FLUX,
  installed,
  kustomization,
  labelledBy,
  pruning,
  revision,
  superseded,
  syncing,
  trackedBy,
} from '../../support/gitops-parties';
import { configMap } from '../../support/objects';
import { judgeDelete, testDeletes, testUpdates } from '../../support/rule-cases';
import {
  HOUR,
  MARK_KEYS,
  owned,
  rebuilt,
  setBy,
  stamp,
  unowned,
  withMetadata,
} from '../../support/situations';

const MADE_IT = revision(1, HOUR);
const ADOPTED_IT = revision(1, 600);
const uninstalled = (secondsAgo) =>
  revision(1, secondsAgo, { status: 'uninstalling', stamp: stamp(1, { deployed: true }) });

describe.each([
  ['an Application', 'argocd:shop', ARGO, trackedBy, [pruning('shop')]],
  ['an Application in another cluster', 'argocd:shop', ARGO_ELSEWHERE, trackedBy, []],
  ['a Kustomization', 'flux:flux/shop', FLUX, labelledBy, [kustomization('shop')]],
])('%s prunes what a release lists', (_name, party, user, markedBy, parties) => {
  const prune = (records, expected) => ({ records: [...records, ...parties], expected });
  const passes = (...records) => prune(records, `allow own-delete by ${party}`);
  const isRefused = (...records) => prune(records, `refuse gitops-prune 403 by ${party}`);
  testDeletes(
    {
      'that made it and was left behind': passes(MADE_IT),
      'that was upgraded before the takeover': passes(superseded(1, HOUR), revision(2, 600)),
      'that made it in a later revision': passes(superseded(1, 2 * HOUR, []), revision(2, HOUR)),
      'whose first records are pruned': passes(installed(HOUR, revision(12, 600))),
      'that was upgraded after the takeover': isRefused(superseded(1, HOUR), revision(2, 30)),
      'that adopted it, though the tool has written since': isRefused(ADOPTED_IT),
      'that adopted it at an install whose record is pruned': isRefused(
        installed(900, revision(12, 600)),
      ),
      'that is older than the object, and adopted it in a later revision': isRefused(
        superseded(1, 2 * HOUR, []),
        superseded(2, 900),
        revision(3, 600),
      ),
      'that adopted it just after the oldest record that is left': isRefused(
        installed(2 * HOUR, superseded(11, 900, [])),
        installed(2 * HOUR, revision(12, 600)),
      ),
      'that once had one by its name, and has adopted this one': isRefused(
        superseded(1, 3 * HOUR),
        superseded(2, 2 * HOUR, []),
        revision(3, 600),
      ),
    },
    { object: markedBy('shop', owned('a')), user },
  );
});

describe('an Application meets a release with a delete', () => {
  const annotated = (key, value) =>
    owned('a', { annotations: { [`argocd.argoproj.io/${key}`]: value } });
  const hooking = syncing('shop', { wants: [], hooks: [configMap('x')] });
  testDeletes(
    {
      "to replace the chart's own PreSync hook": {
        object: annotated('hook', 'PreSync'),
        expected: 'allow own-delete by argocd:shop',
      },
      'to replace what the chart says to force': {
        object: annotated('sync-options', 'Force=true,Replace=true'),
        records: [MADE_IT, syncing('shop')],
        expected: 'allow own-delete by argocd:shop',
      },
      'to replace the hook from another cluster': {
        object: annotated('hook', 'PreSync'),
        user: ARGO_ELSEWHERE,
        records: [MADE_IT],
        expected: 'allow own-delete',
      },
      "because its hook has the name of the release's object": {
        object: owned('a'),
        expected: 'refuse gitops-prune 403 by argocd:shop',
      },
    },
    { records: [MADE_IT, hooking], user: ARGO },
  );
});

describe.each([
  ['an Application', trackedBy, application],
  ['a Kustomization', labelledBy, kustomization],
])('a release uninstalls what bears the marks of %s', (_name, markedBy, partyNamed) => {
  const PASSES = 'allow own-delete by a';
  const REFUSED = 'refuse gitops-owner 404 by a';
  const inSight = partyNamed('other', { wants: [], lists: [] });
  testDeletes(
    {
      'that is gone since the adoption': { records: [uninstalled(600), inSight], expected: PASSES },
      'that is gone, and wrote after the adoption': {
        object: markedBy('shop', owned('a')),
        records: [uninstalled(600), inSight],
        expected: PASSES,
      },
      'that still wants it': { records: [uninstalled(600), partyNamed('shop')], expected: REFUSED },
      'that is being deleted': {
        records: [uninstalled(600), partyNamed('shop', { isDeleted: true })],
        expected: PASSES,
      },
      'out of sight, and silent since the adoption': {
        records: [uninstalled(600)],
        expected: PASSES,
      },
      'out of sight, that wrote after the adoption': {
        object: markedBy('shop', owned('a')),
        records: [uninstalled(600)],
        expected: REFUSED,
      },
      'out of sight, that took it over': { records: [uninstalled(HOUR)], expected: REFUSED },
      'that took it over, and is not among those in sight': {
        records: [uninstalled(HOUR), inSight],
        expected: REFUSED,
      },
    },
    { object: markedBy('shop', owned('a'), 900) },
  );
});

describe('the advice fits the direction of the move', () => {
  const TRACKED = trackedBy('shop', owned('a'));
  test.each(
    Object.entries({
      'from an Application to Helm': [
        { object: TRACKED, user: ARGO, records: [ADOPTED_IT, pruning('shop')] },
        'kubectl annotate configmap/x -n prod argocd.argoproj.io/tracking-id-',
      ],
      'from a Kustomization to Helm': [
        { object: labelledBy('shop', owned('a')), user: FLUX, records: [ADOPTED_IT] },
        'kubectl label configmap/x -n prod kustomize.toolkit.fluxcd.io/name- ' +
          'kustomize.toolkit.fluxcd.io/namespace-',
      ],
      'from Helm, which ran again': [
        { object: TRACKED, user: ARGO, records: [superseded(1, HOUR), revision(2, 30)] },
        'Drop it from the chart of release prod/a too',
      ],
      'from Helm, which uninstalls': [
        { object: TRACKED, records: [uninstalled(HOUR), application('shop')] },
        'If it is to go, remove it from Git too',
      ],
      'between Applications': [
        { object: TRACKED, user: ARGO, records: [pruning('shop'), application('next')] },
        'sync Argo CD Application next',
      ],
    }),
  )('%s', async (_name, [situation, advice]) => {
    const [{ advice: message }] = (await judgeDelete(situation)).entries;
    expect(message).toContain(advice);
    expect(/remove its tracking marks/i.test(message)).toBe(advice.startsWith('kubectl'));
  });
});

describe("Argo CD's rebuild leaves out", () => {
  const KEEP = 'example.com/keep';
  const finalizer = { finalizers: [KEEP] };
  const chartWithIt = (secondsAgo) =>
    revision(1, secondsAgo, { objects: [configMap('x', finalizer)] });
  const finalizedBy = (manager) => trackedBy('shop', owned('a', setBy(manager, finalizer)));
  const RESTORED = { expected: 'restore restore', restored: [KEEP] };
  const PASSES = { expected: 'allow nothing-lost' };
  const REPORTED = { expected: 'allow finalizer-removal' };
  const withoutMarks = rebuilt(trackedBy('shop', unowned()));
  testUpdates(
    {
      'a finalizer that Git had set': {
        before: trackedBy('shop', unowned(), 60, finalizer),
        after: withoutMarks,
        records: [syncing('shop')],
        ...REPORTED,
      },
      'one from the chart that it took over': { before: finalizedBy('helm'), ...REPORTED },
      'one from the chart of a release that adopted the object': {
        before: finalizedBy('helm'),
        records: [chartWithIt(600), syncing('shop')],
        ...RESTORED,
      },
      "a controller's finalizer": {
        before: finalizedBy('backup'),
        records: [MADE_IT, syncing('shop')],
        ...RESTORED,
      },
      'the marks of a release that was left behind': {
        before: trackedBy('shop', owned('a')),
        after: withoutMarks,
        ...PASSES,
      },
      'the marks of a release that adopted the object': {
        before: trackedBy('shop', withMetadata(owned('a'), setBy('helm', owned('a').metadata))),
        after: withoutMarks,
        records: [ADOPTED_IT, syncing('shop')],
        expected: 'restore restore',
        restored: MARK_KEYS,
      },
    },
    {
      after: rebuilt(trackedBy('shop', owned('a'))),
      records: [chartWithIt(HOUR), syncing('shop')],
      writer: 'argocd-controller',
      user: ARGO,
    },
  );
});

describe('the revision that first listed the object is pruned', () => {
  const tracked = trackedBy('shop', owned('a'));
  const [entry] = tracked.metadata.managedFields;
  const madeTheMap = { 'f:metadata': { 'f:annotations': { '.': {} } } };
  testDeletes(
    {
      'the release is taken to have made it': {
        object: tracked,
        expected: 'allow own-delete by argocd:shop',
      },
      "unless the tool manages the object's map of annotations": {
        object: withMetadata(tracked, { managedFields: [{ ...entry, fieldsV1: madeTheMap }] }),
        expected: 'refuse gitops-prune 403 by argocd:shop',
      },
    },
    { records: [installed(2 * HOUR, revision(15, 600)), pruning('shop')], user: ARGO },
  );
});
