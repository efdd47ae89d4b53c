/** Checks that the guard may do all that it does: by RBAC, and past admission policies. */
import { RUNS_NAME } from '../../audit/runs/store';
import { PAGE_PLURAL } from '../../audit/seals/store';
import { DECISION_GROUP, DECISION_PLURAL } from '../../audit/stored-decision';
import type { Api } from '../../kube/api';
import { BOTH_WEBHOOK_KINDS } from '../../kube/webhook-configuration';
import {
  BARRIER_NAME,
  GUARD,
  SEAL_NAME,
  SURRENDERS_NAME,
  TLS_SECRET_NAME,
} from '../../model/names';
import { CANNOT_STORE } from '../../server/probe-answer';
import { pageName } from '../../sources/notes';
import { GITOPS_TOOLS } from '../../sources/tools';
import { probeWrites } from '../shared/probe';
import { failed, type Installation, logsCommand, ok, type Outcome, skipped } from './checks/check';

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
  api: Api,
  namespace: string,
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

function describePermission({ verb, resource, name }: Permission): string {
  return name ? `${verb} ${resource}/${name}` : `${verb} ${resource}`;
}

/** What the guard's service account may not do, but must. */
export async function missingPermissions(
  api: Api,
  namespace: string,
  account: string,
  keepsCertificates: boolean,
): Promise<string[]> {
  const needed = [...neededAlways(namespace), ...neededForHooks(namespace)];
  const certificates = { resource: 'secrets', namespace, name: TLS_SECRET_NAME };
  if (keepsCertificates) needed.push(...may(['create', 'patch'], certificates));

  const allowed = await Promise.all(
    needed.map((permission) => isAllowed(api, namespace, account, permission)),
  );
  return needed.filter((_permission, index) => !allowed[index]).map(describePermission);
}

/** Without this right, the guard knows of a Namespace's or CRD's contents only what is listed. */
export function mayListEverything(api: Api, namespace: string, account: string): Promise<boolean> {
  return isAllowed(api, namespace, account, { verb: 'list', group: '*', resource: '*' });
}

export const SATISFY_THE_POLICY =
  'If an admission policy refuses it, give the guard what that demands with the chart values ' +
  'commonLabels and commonAnnotations (the flags --label and --annotation), ' +
  'or exempt its namespace';

/** Only the guard can try these writes as itself, so it is asked to. */
export async function checkWrites(installation: Installation): Promise<Outcome> {
  const all = await probeWrites(installation.api, installation.namespace);
  const failures = all?.filter((failure) => !failure.startsWith(CANNOT_STORE));
  if (!failures) return skipped('the guard did not answer, or is too old to be asked');
  if (failures.length === 0) return ok('the guard can write its barriers and its notes');
  return failed(
    `the guard ${failures.join('; it ')}`,
    `${SATISFY_THE_POLICY}. Otherwise see ${logsCommand(installation)}`,
  );
}
