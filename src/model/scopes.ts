import { type ObjectRef, qualifiedKind } from './objects';

/** Known without asking, so that a command with no cluster gets them right too. */
const BUILT_IN_CLUSTER_SCOPED = [
  'Namespace',
  'Node',
  'PersistentVolume',
  'ClusterRole.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'APIService.apiregistration.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io',
  'StorageClass.storage.k8s.io',
  'CSIDriver.storage.k8s.io',
  'PriorityClass.scheduling.k8s.io',
  'IngressClass.networking.k8s.io',
  'RuntimeClass.node.k8s.io',
  'FlowSchema.flowcontrol.apiserver.k8s.io',
  'PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io',
];

/**
 * Which kinds are cluster-scoped. A manifest does not say, so each of its objects is listed under
 * a namespace, whether or not it is in one. A kind that nobody has told of counts as namespaced.
 */
export class Scopes {
  private readonly clusterScoped = new Set(BUILT_IN_CLUSTER_SCOPED);

  /** `kind` is qualified by its group. */
  learn(kind: string, isNamespaced: boolean): void {
    if (isNamespaced) this.clusterScoped.delete(kind);
    else this.clusterScoped.add(kind);
  }

  isClusterScoped(kind: string): boolean {
    return this.clusterScoped.has(kind);
  }

  /** The identity that a listed object has in the cluster. */
  resolve({ group, kind, namespace, name }: ObjectRef): ObjectRef {
    const isClusterScoped = this.isClusterScoped(qualifiedKind({ group, kind }));
    return { group, kind, namespace: isClusterScoped ? '' : namespace, name };
  }
}
