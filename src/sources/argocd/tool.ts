/** Argo CD: its marks, its names and its commands. */
import { isContainer, type ObjectMeta, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import { shellWord } from '../../util/text';
import { GITOPS_PROFILE, resourceNameOf, type GitOpsTool } from '../gitops/tool';
import {
  inventoryOfApplication,
  nameOfApplication,
  rolloutOfApplication,
  siteOfApplication,
} from './application';

const ARGO_TRACKING_ID = 'argocd.argoproj.io/tracking-id';
const HOOK = 'argocd.argoproj.io/hook';

/** `application:group/Kind:namespace/name` */
const TRACKING_ID = /^([^:]+):([^:/]*)\/([^:/]+):([^:/]*)\/(.+)$/;

function namesObject(named: Partial<ObjectRef>, ref: ObjectRef): boolean {
  // On a cluster-scoped object, Argo CD writes the Application's destination namespace.
  const isSameNamespace = !ref.namespace || named.namespace === ref.namespace;
  const isSameKind = named.group === ref.group && named.kind === ref.kind;
  return isSameNamespace && isSameKind && named.name === ref.name;
}

/** Given `ref`, an id counts only if it names that object. Any other was copied from elsewhere. */
function trackerOf(metadata: ObjectMeta, ref?: ObjectRef): string | undefined {
  const parts = TRACKING_ID.exec(metadata.annotations?.[ARGO_TRACKING_ID] ?? '');
  if (!parts) return undefined;
  const [, application, group, kind, namespace, name] = parts;
  if (ref && !namesObject({ group, kind, namespace, name }, ref)) return undefined;
  return application;
}

/** `Skip` tells Argo CD to leave the object alone. */
function isHook({ annotations }: ObjectMeta): boolean {
  const phases = annotations?.[HOOK];
  return phases !== undefined && phases !== 'Skip';
}

function hasSyncOption({ annotations }: ObjectMeta, ...wanted: string[]): boolean {
  const options = annotations?.['argocd.argoproj.io/sync-options']?.split(',') ?? [];
  return options.some((option) => wanted.includes(option.trim()));
}

function restoreCommand(party: Party, ref: ObjectRef): string {
  const application = shellWord(`${party.storage.namespace}/${resourceNameOf(party)}`);
  const sync = `argocd app sync ${application}`;
  if (isContainer(ref)) return sync;
  const place = ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name;
  return `${sync} --resource ${shellWord(`${ref.group}:${ref.kind}:${place}`)}`;
}

export const ARGO_CD: GitOpsTool = {
  id: 'argocd',
  prefix: 'argocd:',
  title: 'Argo CD Application',
  isGitOps: true,
  // `requiresPruning` is not always set before a manual sync.
  announcesPrunes: 'sometimes',
  profile: GITOPS_PROFILE,
  restoreCommand,

  group: 'argoproj.io',
  kind: 'Application',
  nameOf: nameOfApplication,
  siteOf: siteOfApplication,
  inventoryOf: inventoryOfApplication,
  rolloutOf: rolloutOfApplication,

  trackingFields: [{ section: 'annotations', key: ARGO_TRACKING_ID }],
  trackerOf,
  isKept: (metadata) => hasSyncOption(metadata, 'Prune=false', 'Delete=false'),
  isHook,
  isReplacedBySync: (metadata) =>
    hasSyncOption(metadata, 'Force=true') || metadata.annotations?.[HOOK] !== undefined,

  manager: 'argocd-controller',
  // With `Replace=true` it names no manager, so the API server takes its program's name.
  otherWriters: ['argocd-application-controller'],
  clients: /^argocd(-.*)?$/i,
  ownAccounts: /argocd-(application-controller|manager)$/,
  policyDefaults: {
    restoreKeys: [ARGO_TRACKING_ID],
    neverRestore: ['resources-finalizer*'],
    gitOpsUsers: [
      'system:serviceaccount:argocd:argocd-application-controller',
      'system:serviceaccount:kube-system:argocd-manager',
      'system:serviceaccount:openshift-gitops:openshift-gitops-argocd-application-controller',
    ],
  },
};
