/** What Applications and Kustomizations hold against each other, and inside Namespaces and CRDs. */
import {
  application,
  ARGO,
  ARGO_ELSEWHERE,
  created,
  FLUX,
  kustomization,
  labelledBy,
  pruning,
  revision,
  syncing,
  trackedBy,
  withStatus,
} from '../../support/gitops-parties';
import { knowledgeOf } from '../../support/judge';
import { configMap, crd, namespaceObject, widget } from '../../support/objects';
import { testDeletes } from '../../support/rule-cases';
import {
  dropping,
  HOUR,
  owned,
  ownedBy,
  surveyFinding,
  uninstalling,
  unowned,
  X,
} from '../../support/situations';

const REMOTE = { destination: { server: 'https://remote.example.com' } };
const KUBE_CONFIG = { kubeConfig: { secretRef: { name: 'remote' } } };

describe('an Application deletes an object that it tracks', () => {
  const PASSES = 'allow own-delete by argocd:shop';
  const REFUSED = 'refuse gitops-prune 403 by argocd:shop';
  const beside = (other, expected) => ({ records: [pruning('shop'), other], expected });
  const child = application('child');
  testDeletes(
    {
      alone: { records: [pruning('shop')], expected: PASSES },
      'that has moved to another': beside(application('next'), REFUSED),
      'that a Kustomization lists': beside(kustomization('next'), REFUSED),
      'that the other drops too': beside(pruning('next'), PASSES),
      'whose other Application is being deleted': beside(
        application('next', { isDeleted: true }),
        PASSES,
      ),
      'that another has only as a hook': beside(
        application('next', { wants: [], hooks: X }),
        PASSES,
      ),
      'that is shared, in a manual sync that announces no prune': {
        records: [syncing('shop'), application('next')],
        expected: REFUSED,
      },
      'that is shared, as it is deleted itself': {
        records: [application('shop', { isDeleted: true }), application('next')],
        expected: REFUSED,
      },
      'that is a child Application, and has moved to another parent': {
        object: trackedBy('shop', child),
        records: [pruning('shop', [child]), application('next', { wants: [child] }), child],
        expected: REFUSED,
      },
      "from outside Argo CD's namespace": {
        object: trackedBy('team_shop', unowned()),
        records: [syncing('shop', { namespace: 'team' })],
        expected: 'allow own-delete by argocd:team_shop',
      },
      'whose name another has in another cluster': beside(application('next', REMOTE), PASSES),
      'whose name a Kustomization has in another cluster': beside(
        kustomization('next', KUBE_CONFIG),
        PASSES,
      ),
      'that another wants here, under a name from argoDestinations': {
        ...beside(application('next', { destination: { name: 'home' } }), REFUSED),
        policy: { argoDestinations: ['home'] },
      },
      'that another wants, and both reach this cluster at one outside address': {
        records: [pruning('shop', X, REMOTE), application('next', REMOTE)],
        expected: REFUSED,
      },
    },
    { object: trackedBy('shop', unowned()), user: ARGO },
  );
});

describe("Argo CD deletes an idle Application's object", () => {
  function warnedOf(object, party) {
    const message = `${object} is part of applications argocd/${party.metadata.name} and shop`;
    return withStatus(party, { conditions: [{ type: 'SharedResourceWarning', message }] });
  }

  testDeletes(
    {
      "to make room for another's hook": {
        records: [application('shop'), syncing('next', { wants: [] })],
        expected: 'refuse hook-collision 403',
      },
      'to make room for a hook that the other lists': {
        records: [application('shop'), syncing('next', { wants: [], hooks: X })],
        expected: 'refuse hook-collision 403',
      },
      'to make room for a hook, where the other lists the object as one to prune': {
        records: [application('shop'), warnedOf('ConfigMap/x', pruning('next'))],
        expected: 'refuse hook-collision 403',
      },
      'as the one that it has moved from prunes it late, and shares some other object': {
        records: [application('shop'), warnedOf('ConfigMap/y', pruning('last'))],
        expected: 'refuse gitops-prune 403 by argocd:last',
      },
      'as the one that it has moved from prunes it late': {
        records: [application('shop'), pruning('last')],
        expected: 'refuse gitops-prune 403 by argocd:last',
      },
      'as the one that it has moved from is deleted': {
        records: [application('shop'), application('last', { isDeleted: true })],
        expected: 'refuse gitops-prune 403 by argocd:last',
      },
      'for a person, while a Kustomization that lists it is deleted': {
        records: [application('shop'), kustomization('last', { isDeleted: true })],
        expected: 'warn direct-delete',
      },
      'for a person, while nothing syncs': {
        records: [application('shop')],
        expected: 'warn direct-delete',
      },
    },
    { object: trackedBy('shop', unowned()), user: ARGO },
  );
});

describe('a Kustomization prunes', () => {
  const TEAM = 'system:serviceaccount:flux:team';
  const PASSES = 'allow own-delete by flux:flux/shop';
  const REFUSED = 'refuse gitops-prune 403 by flux:flux/shop';
  const asTeam = kustomization('shop', { serviceAccountName: 'team' });
  testDeletes(
    {
      'its own object': { records: [kustomization('shop')], expected: PASSES },
      'a shared one': {
        records: [kustomization('shop'), kustomization('next')],
        expected: REFUSED,
      },
      'its own as its service account, where direct deletes are denied': {
        user: TEAM,
        records: [asTeam],
        policy: { directDeletes: 'deny' },
        expected: PASSES,
      },
      'a shared one as its service account': {
        user: TEAM,
        records: [asTeam, kustomization('next')],
        expected: REFUSED,
      },
      "but not as another namespace's account of that name": {
        user: 'system:serviceaccount:prod:team',
        records: [asTeam, kustomization('next')],
        expected: 'refuse unknown-sender 403',
      },
    },
    { object: labelledBy('shop', unowned()), user: FLUX },
  );
});

describe('a release prunes an object without tracking marks', () => {
  const beside = (party, expected) => ({ records: [...dropping('a'), party], expected });
  const REFUSED = 'refuse gitops-owner 404 by a';
  const PASSES = 'allow own-delete by a';
  testDeletes(
    {
      'that an Application wants': beside(application('shop'), REFUSED),
      'that a Kustomization lists': beside(kustomization('shop'), REFUSED),
      'that an Application wants elsewhere': beside(application('shop', REMOTE), PASSES),
      'that a Kustomization lists elsewhere': beside(kustomization('shop', KUBE_CONFIG), PASSES),
    },
    { object: owned('a') },
  );
});

const NAMESPACE = namespaceObject('inner');
const INSIDE = created(HOUR, configMap('x', { namespace: 'inner' }));

describe('a release uninstalls', () => {
  const DEFINITION = crd('example.com');
  const WIDGETS = [widget('example.com', 'w')];
  const uninstalls = (container, parties, expected) => ({
    object: ownedBy('a', container),
    records: [uninstalling('a', { objects: [container] }), ...parties],
    expected,
  });
  const CONTAINS = 'refuse contains-held 404 by a';
  testDeletes({
    'a CRD that its successor lists': uninstalls(
      DEFINITION,
      [application('shop', { wants: [DEFINITION] })],
      'refuse gitops-owner 404 by a',
    ),
    "a CRD with an Application's instance": uninstalls(
      DEFINITION,
      [application('shop', { wants: WIDGETS })],
      CONTAINS,
    ),
    "a Namespace with a Kustomization's object": uninstalls(
      NAMESPACE,
      [kustomization('shop', { lists: [INSIDE] })],
      CONTAINS,
    ),
    'a Namespace whose name an Application uses in another cluster': uninstalls(
      NAMESPACE,
      [application('shop', { wants: [INSIDE], ...REMOTE })],
      'allow own-delete by a',
    ),
    'a Namespace with an object that is managed from elsewhere': {
      ...uninstalls(NAMESPACE, [], CONTAINS),
      survey: surveyFinding(trackedBy('shop', INSIDE)),
    },
  });
});

describe('an Application prunes a Namespace', () => {
  const PASSES = 'allow own-delete by argocd:shop';
  const REFUSED = 'refuse contains-held 403 by argocd:shop';
  const prune = pruning('shop', [NAMESPACE]);
  const release = revision(1, HOUR, { objects: [INSIDE] });
  const other = application('next', { wants: [INSIDE] });
  const found = (name, object = INSIDE) => surveyFinding(trackedBy(name, object));
  testDeletes(
    {
      "with a release's object": { records: [prune, release], expected: REFUSED },
      "with a release's records": {
        records: [prune, revision(1, HOUR, { storedIn: 'inner' })],
        expected: REFUSED,
      },
      "with another Application's object": { records: [prune, other], expected: REFUSED },
      'with an object that it still wants itself': {
        records: [pruning('shop', [NAMESPACE], { wants: [INSIDE] })],
        expected: REFUSED,
      },
      'with an object that it prunes too': {
        records: [pruning('shop', [NAMESPACE, INSIDE])],
        survey: found('shop'),
        expected: PASSES,
      },
      'with the object and the records of the release that it left behind': {
        records: [
          pruning('shop', [NAMESPACE, INSIDE]),
          revision(1, HOUR, { objects: [INSIDE], storedIn: 'inner' }),
        ],
        survey: found('shop', ownedBy('a', INSIDE)),
        expected: PASSES,
      },
      'with the marks of an Application that is gone': {
        records: [prune],
        survey: found('next'),
        expected: PASSES,
      },
      'with the marks of an Application whose status is unreadable': {
        records: [prune, withStatus(other, { resources: 'none' })],
        survey: found('next'),
        expected: REFUSED,
      },
      "from another cluster, with another Application's marks": {
        user: ARGO_ELSEWHERE,
        survey: found('next'),
        expected: REFUSED,
      },
      'from another cluster, with its own marks': {
        user: ARGO_ELSEWHERE,
        survey: found('shop'),
        expected: PASSES,
      },
    },
    { object: trackedBy('shop', NAMESPACE), user: ARGO },
  );
});

test.each([
  ['prod_x__ConfigMap', ['', 'ConfigMap', 'prod', 'x']],
  ['_inner__Namespace', ['', 'Namespace', '', 'inner']],
  ['prod_web_apps_Deployment', ['apps', 'Deployment', 'prod', 'web']],
  [
    '_system__metrics__reader_rbac.authorization.k8s.io_ClusterRole',
    ['rbac.authorization.k8s.io', 'ClusterRole', '', 'system:metrics:reader'],
  ],
])("Flux's inventory id %s is read", async (id, [group, kind, namespace, name]) => {
  const party = withStatus(kustomization('shop'), { inventory: { entries: [{ id, v: 'v1' }] } });
  const { ledger } = await knowledgeOf([party]);
  expect(ledger.itemsFor({ group, kind, namespace, name })).toHaveLength(1);
});

describe("a delete of a Kustomization's object", () => {
  testDeletes(
    {
      'passes as its own from Flux': { user: FLUX, expected: 'allow own-delete by flux:flux/shop' },
      "is refused to Argo CD's hook": { user: ARGO, expected: 'refuse gitops-prune 403' },
    },
    { object: labelledBy('shop', unowned()), records: [kustomization('shop')] },
  );
});

describe("a sync in another cluster does not stop a delete from Argo CD's web page", () => {
  testDeletes({
    'of an idle Application': {
      object: trackedBy('shop', unowned()),
      records: [application('shop'), syncing('far', { ...REMOTE, wants: [] })],
      user: ARGO,
      expected: 'warn direct-delete',
    },
  });
});

describe('a Kustomization prunes its Namespace', () => {
  const namespace = namespaceObject('prod');
  testDeletes(
    {
      'once its objects in it are gone': {
        survey: { objects: [], kinds: ['ConfigMap'] },
        expected: 'allow own-delete by flux:flux/shop',
      },
      'but not while one is still there': {
        survey: surveyFinding(labelledBy('shop', unowned())),
        expected: 'refuse contains-held 403 by flux:flux/shop',
      },
      'nor when its contents cannot be listed': {
        survey: { objects: [], kinds: [], failure: 'listing it failed' },
        expected: 'refuse contains-held 403 by flux:flux/shop',
      },
    },
    {
      object: labelledBy('shop', namespace),
      records: [kustomization('shop', { lists: [namespace, ...X] })],
      user: FLUX,
    },
  );
});

describe("a Kustomization whose service account has Argo CD's name in its own", () => {
  testDeletes({
    'prunes its object': {
      object: labelledBy('shop', unowned()),
      records: [kustomization('shop', { serviceAccountName: 'argocd-installer' })],
      user: 'system:serviceaccount:flux:argocd-installer',
      expected: 'allow own-delete by flux:flux/shop',
    },
  });
});
