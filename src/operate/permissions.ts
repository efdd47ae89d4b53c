import { DECISION_GROUP, DECISION_PLURAL } from '../audit/stored-decision';
import { BARRIER_NAME, GUARD, SURRENDERS_NAME, TLS_SECRET_NAME } from '../model/names';
import type { Api } from '../kube/api';
import { BOTH_WEBHOOK_KINDS } from '../kube/webhook-configuration';

interface Permission {
  verb: string;
  group?: string;
  resource: string;
  namespace?: string;
  name?: string;
}

function needed(namespace: string, keepsCertificates: boolean): Permission[] {
  const each = (verbs: string[], target: Omit<Permission, 'verb'>): Permission[] =>
    verbs.map((verb) => ({ verb, ...target }));
  return [
    ...['secrets', 'configmaps'].flatMap((resource) => [
      ...each(['get', 'list', 'watch'], { resource }),
      ...each(['create', 'patch'], { resource, namespace, name: BARRIER_NAME }),
    ]),
    ...each(['create', 'patch'], { resource: 'configmaps', namespace, name: SURRENDERS_NAME }),
    ...each(['get', 'list', 'create', 'update', 'delete'], {
      group: DECISION_GROUP,
      resource: DECISION_PLURAL,
      namespace,
    }),
    ...each(['create'], { resource: 'events' }),
    ...(keepsCertificates
      ? [
          ...each(['create', 'patch'], { resource: 'secrets', namespace, name: TLS_SECRET_NAME }),
          ...BOTH_WEBHOOK_KINDS.flatMap((kind) =>
            each(['get', 'list', 'watch', 'patch'], {
              group: 'admissionregistration.k8s.io',
              resource: `${kind}webhookconfigurations`,
              name: GUARD,
            }),
          ),
        ]
      : []),
  ];
}

/** What the guard's service account may not do, but must. */
export async function missingPermissions(
  api: Api,
  namespace: string,
  account: string,
  keepsCertificates: boolean,
): Promise<string[]> {
  const subject = {
    user: `system:serviceaccount:${namespace}:${account}`,
    groups: [
      'system:serviceaccounts',
      `system:serviceaccounts:${namespace}`,
      'system:authenticated',
    ],
  };
  const answers = await Promise.all(
    needed(namespace, keepsCertificates).map(async (resourceAttributes) => {
      const body = { spec: { ...subject, resourceAttributes } };
      const { status } = await api.call<{ status: { allowed: boolean } }>(
        'POST',
        '/apis/authorization.k8s.io/v1/subjectaccessreviews',
        { body },
      );
      const { verb, resource, name } = resourceAttributes;
      return status.allowed ? [] : [`${verb} ${resource}${name ? `/${name}` : ''}`];
    }),
  );
  return answers.flat();
}
