import { shellWord } from '../util/text';

/** An object's identity. The version is no part of it; `namespace` is empty when cluster-scoped. */
export interface ObjectRef {
  group: string;
  kind: string;
  namespace: string;
  name: string;
}

export type ObjectType = Pick<ObjectRef, 'group' | 'kind'>;

export interface OwnerReference {
  apiVersion?: string;
  kind?: string;
  name?: string;
  uid: string;
  controller?: boolean;
}

export interface FieldSet {
  [field: string]: FieldSet | undefined;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: FieldSet;
}

export interface ObjectMeta {
  name?: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string | null;
  deletionTimestamp?: string | null;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFieldsEntry[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
  data?: Record<string, string>;
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** `apps` for `apps/v1`. The core group, as in `v1`, has the empty name. */
export function groupOf(apiVersion: string): string {
  const slash = apiVersion.indexOf('/');
  return slash < 0 ? '' : apiVersion.slice(0, slash);
}

export function apiVersionOf({ group, version }: { group: string; version: string }): string {
  return group ? `${group}/${version}` : version;
}

/** `Deployment.apps`, or `ConfigMap` in the core group. */
export function qualifiedKind({ group, kind }: ObjectType): string {
  return group ? `${kind}.${group}` : kind;
}

export function objectKey(ref: ObjectRef): string {
  return `${qualifiedKind(ref)}/${ref.namespace}/${ref.name}`;
}

export function isSameObject(left: ObjectRef, right: ObjectRef): boolean {
  const isSameKind = left.group === right.group && left.kind === right.kind;
  return isSameKind && left.namespace === right.namespace && left.name === right.name;
}

export function describeObject({ kind, namespace, name }: ObjectRef): string {
  return namespace ? `${kind} ${namespace}/${name}` : `${kind} ${name}`;
}

/** The arguments that name objects of one namespace to kubectl, safe to paste into a shell. */
export function kubectlTarget(...refs: ObjectRef[]): string {
  const names = refs.map((ref) => shellWord(`${qualifiedKind(ref).toLowerCase()}/${ref.name}`));
  const namespace = refs.find((ref) => ref.namespace)?.namespace;
  const flags = namespace ? ['-n', shellWord(namespace)] : [];
  return [...names, ...flags].join(' ');
}

export function howToExplain(ref: ObjectRef): string {
  return `release-guard explain ${kubectlTarget(ref)}`;
}

export function howToRecover(ref: ObjectRef): string {
  return `release-guard recover ${kubectlTarget(ref)}`;
}

export function isNamespace(ref: ObjectType): boolean {
  return ref.kind === 'Namespace' && ref.group === '';
}

/** A Namespace counts as inside itself. */
export function namespaceOf(ref: ObjectRef): string {
  return isNamespace(ref) ? ref.name : ref.namespace;
}

/** The Namespace that an object is in. */
export function namespaceRef({ namespace }: ObjectRef): ObjectRef {
  return { group: '', kind: 'Namespace', namespace: '', name: namespace };
}

export function isCrd(ref: ObjectType): boolean {
  return ref.kind === 'CustomResourceDefinition' && ref.group === 'apiextensions.k8s.io';
}

/** Deleting one of these deletes other objects with no admission call of their own. */
export function isContainer(ref: ObjectType): boolean {
  return isNamespace(ref) || isCrd(ref);
}

/** The kind that a CRD defines; undefined for any other object. */
export function definedKind(ref: ObjectRef, object: KubeObject): string | undefined {
  if (!isCrd(ref)) return undefined;
  const { spec } = object as { spec?: { group?: unknown; names?: { kind?: unknown } } };
  const kind = spec?.names?.kind;
  const group = spec?.group;
  if (typeof kind !== 'string' || typeof group !== 'string') return undefined;
  return qualifiedKind({ group, kind });
}

/** They are written all the time, and hold nothing that lasts. */
export function isLeaseOrEvent({ group, kind }: ObjectType): boolean {
  if (group === '') return kind === 'Event';
  return group === 'coordination.k8s.io' || group === 'events.k8s.io';
}

export function isClaim(ref: ObjectType): boolean {
  return ref.kind === 'PersistentVolumeClaim' && ref.group === '';
}

export function isVolume(ref: ObjectType): boolean {
  return ref.kind === 'PersistentVolume' && ref.group === '';
}

/** The volume that a PersistentVolumeClaim is bound to; undefined for any other object. */
export function volumeOf(ref: ObjectRef, object: KubeObject): string | undefined {
  const name = (object as { spec?: { volumeName?: unknown } }).spec?.volumeName;
  return isClaim(ref) && typeof name === 'string' && name ? name : undefined;
}

/** The namespace of the claim that a PersistentVolume is bound to. */
export function claimNamespaceOf(ref: ObjectRef, object: KubeObject): string | undefined {
  const { spec } = object as { spec?: { claimRef?: { namespace?: unknown } } };
  const namespace = spec?.claimRef?.namespace;
  return isVolume(ref) && typeof namespace === 'string' ? namespace : undefined;
}

/** Whether the rules read something of its spec. Of any other object, metadata is enough. */
export function needsSpec(type: ObjectType): boolean {
  return isCrd(type) || isClaim(type) || isVolume(type);
}

/** NaN if the object does not say. */
export function creationTime({ creationTimestamp }: ObjectMeta): number {
  return Date.parse(creationTimestamp ?? '');
}

export function hasController(metadata: ObjectMeta): boolean {
  return metadata.ownerReferences?.some((reference) => reference.controller) ?? false;
}

export const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export function isNamespaceName(text: string): boolean {
  return NAMESPACE_NAME.test(text);
}

/** They end, and are then cleaned away. To make one again is to run it again. */
export function runsToCompletion({ group, kind }: ObjectType): boolean {
  return (group === 'batch' && kind === 'Job') || (group === '' && kind === 'Pod');
}

/** The group of a qualified kind. */
export function groupOfKind(kind: string): string {
  return kind.split('.').slice(1).join('.');
}
