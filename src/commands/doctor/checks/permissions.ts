/** Checks that the guard may do all that it does, by RBAC. */
import { RUNS_NAME } from '../../../audit/runs/store';
import { PAGE_PLURAL } from '../../../audit/seals/store';
import { DECISION_GROUP, DECISION_PLURAL } from '../../../audit/stored-decision';
import { BOTH_WEBHOOK_KINDS } from '../../../kube/webhook-configuration';
import {
  BARRIER_NAME,
  GUARD,
  SEAL_NAME,
  SURRENDERS_NAME,
  TLS_SECRET_NAME,
} from '../../../model/names';
import { pageName } from '../../../sources/notes';
import { GITOPS_TOOLS } from '../../../sources/tools';
import { summarise } from '../../../util/text';
import {
  failed,
  mountedTlsSecret,
  ok,
  OUTSIDE,
  readDeployment,
  REINSTALL,
  runsOutsideCluster,
  skipped,
  type Deployment,
  type Installation,
  type Outcome,
} from './check';

const ACCESS_REVIEWS = '/apis/authorization.k8s.io/v1/subjectaccessreviews';

interface Target {
  group?: string;
  resource: string;
  namespace?: string;
  name?: string;
}

interface Permission extends Target {
  verb: string;
}

interface AccessReview {
  status: { allowed: boolean };
}

function may(verbs: string[], target: Target): Permission[] {
  return verbs.map((verb) => ({ verb, ...target }));
}

function neededAlways(namespace: string): Permission[] {
  const decisions = { group: DECISION_GROUP, resource: DECISION_PLURAL, namespace };
  return [
    ...may(['get', 'list', 'watch'], { resource: 'secrets' }),
    ...may(['create', 'patch'], { resource: 'secrets', namespace, name: BARRIER_NAME }),
    ...may(['get', 'list', 'watch'], { resource: 'configmaps' }),
    ...may(['create', 'patch'], { resource: 'configmaps', namespace, name: BARRIER_NAME }),
    ...may(['create', 'patch'], { resource: 'configmaps', namespace, name: SURRENDERS_NAME }),
    ...may(['create', 'patch'], { resource: 'configmaps', namespace, name: pageName(1) }),
    ...may(['create', 'patch'], { resource: 'configmaps', namespace, name: RUNS_NAME }),
    ...may(['get', 'list', 'create', 'update', 'delete'], decisions),
    ...may(['get', 'list', 'create', 'update', 'delete'], { ...decisions, resource: PAGE_PLURAL }),
    ...may(['create', 'patch'], { resource: 'secrets', namespace, name: SEAL_NAME }),
    ...may(['create', 'patch'], { resource: 'configmaps', namespace, name: SEAL_NAME }),
    ...GITOPS_TOOLS.flatMap(({ group, kind }) =>
      may(['get', 'list', 'watch'], { group, resource: `${kind.toLowerCase()}s` }),
    ),
    ...may(['create'], { resource: 'events' }),
    ...may(['get', 'list', 'watch', 'patch'], { resource: 'persistentvolumes' }),
    ...may(['get', 'list'], { resource: 'persistentvolumeclaims' }),
  ];
}

/** The guard writes its live hooks, once no Pod of another revision runs. */
function neededForHooks(namespace: string): Permission[] {
  const configurations = BOTH_WEBHOOK_KINDS.map((kind) => ({
    group: 'admissionregistration.k8s.io',
    resource: `${kind}webhookconfigurations`,
    name: GUARD,
  }));
  return [
    ...configurations.flatMap((target) => may(['get', 'list', 'watch', 'patch'], target)),
    ...may(['list'], { resource: 'pods', namespace }),
  ];
}

async function isAllowed(
  { api, namespace }: Installation,
  account: string,
  permission: Permission,
): Promise<boolean> {
  const spec = {
    user: `system:serviceaccount:${namespace}:${account}`,
    // A review does not look up the user's groups, and a role may be bound to one of them.
    groups: [
      'system:serviceaccounts',
      `system:serviceaccounts:${namespace}`,
      'system:authenticated',
    ],
    resourceAttributes: permission,
  };
  const review = await api.call<AccessReview>('POST', ACCESS_REVIEWS, { body: { spec } });
  return review.status.allowed;
}

function accountOf(deployment: Deployment | undefined): string {
  return deployment?.spec.template.spec.serviceAccountName ?? GUARD;
}

function describePermission({ verb, resource, name }: Permission): string {
  return name ? `${verb} ${resource}/${name}` : `${verb} ${resource}`;
}

export async function checkPermissions(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { namespace } = installation;
  const deployment = await readDeployment(installation);
  const account = accountOf(deployment);
  const needed = [...neededAlways(namespace), ...neededForHooks(namespace)];
  const certificates = { resource: 'secrets', namespace, name: TLS_SECRET_NAME };
  if (!mountedTlsSecret(deployment)) needed.push(...may(['create', 'patch'], certificates));
  const allowed = await Promise.all(needed.map((one) => isAllowed(installation, account, one)));
  const missing = needed.filter((_permission, index) => !allowed[index]).map(describePermission);
  if (missing.length > 0) {
    return failed(`the service account ${account} cannot ${summarise(missing, 6)}`, REINSTALL);
  }
  return ok(`the service account ${account} has what it needs`);
}

/** Withholding this right is a choice that the chart offers, so its lack is no failure. */
export async function checkContents(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const account = accountOf(await readDeployment(installation));
  if (await isAllowed(installation, account, { verb: 'list', group: '*', resource: '*' })) {
    return ok('the guard can look into a Namespace or CRD before a release deletes it');
  }
  return skipped(
    'the guard may not list every kind (rbac.listContents), so for other kinds than Secrets and ' +
      "ConfigMaps only Helm's records tell it what a Namespace or CRD contains",
  );
}
