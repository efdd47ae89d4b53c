import { crd, namespaceObject, record, widget } from '../../support/objects';
import { expectRefusal, judgeDelete, testDeletes } from '../../support/rule-cases';
import { holding, owned, unowned } from '../../support/situations';

const records = [holding('a')];
const deny = { directDeletes: 'deny' };

describe('a delete of what a release holds', () => {
  testDeletes(
    {
      'gets a warning by default': { expected: 'warn direct-delete' },
      'passes under allow': { policy: { directDeletes: 'allow' }, expected: 'allow direct-delete' },
      'is refused under deny': { policy: deny, expected: 'refuse direct-delete 403' },
    },
    { object: owned('a'), records },
  );
});

describe('under deny', () => {
  const widgets = [record({ name: 'a', objects: [widget('example.com', 'w')] })];
  testDeletes(
    {
      'a held object is kept without its marks': {
        object: unowned(),
        expected: 'refuse direct-delete 403',
      },
      'an object that only inherited marks may go': {
        object: owned('a', { name: 'copy' }),
        expected: 'allow unclaimed',
      },
      'a Namespace with a release in it is kept': {
        object: namespaceObject('prod'),
        expected: 'refuse direct-delete 403',
      },
      'another Namespace may go': { object: namespaceObject('dev'), expected: 'allow unclaimed' },
      'a CRD whose objects a release holds is kept': {
        object: crd('example.com'),
        records: widgets,
        expected: 'refuse direct-delete 403',
      },
      'another CRD may go': {
        object: crd('example.com', 'Gadget'),
        records: widgets,
        expected: 'allow unclaimed',
      },
    },
    { records, policy: deny },
  );
});

test('the refusal names the holder', async () => {
  expectRefusal(await judgeDelete({ object: owned('a'), records, policy: deny }), {
    code: 403,
    message: 'ConfigMap prod/x is held by release prod/a',
    advice: 'Remove it through Helm',
  });
});

test('the warning for a Namespace lists what goes with it', async () => {
  const { entries, response } = await judgeDelete({ object: namespaceObject('prod'), records });
  expect(response.warnings).toEqual([
    'release-guard: deleting Namespace prod destroys ConfigMap prod/x of release prod/a, ' +
      `the records of release prod/a. [${entries[0].id}]`,
  ]);
});

test('under allow it joins the trail, and the client hears nothing', async () => {
  const policy = { directDeletes: 'allow' };
  const { entries, response } = await judgeDelete({ object: owned('a'), records, policy });
  expect(entries).toMatchObject([{ id: expect.any(String) }]);
  expect(response.warnings).toBeUndefined();
});

test('a name that a shell or a terminal would act on stays text in the response', async () => {
  const role = {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    kind: 'ClusterRole',
    metadata: { name: "$(reboot)'\u001b[2J" },
  };
  const { response } = await judgeDelete({
    object: role,
    records: [record({ name: 'a', objects: [role] })],
    policy: deny,
  });
  expect(response.warnings.at(-1)).toContain(
    "kubectl annotate 'clusterrole.rbac.authorization.k8s.io/$(reboot)'\\''\\u001b[2J' --overwrite",
  );
});
