/** The tools that the guard has no source for, and knows only by the marks that they leave. */
import { type KeyField, managersOf, valueOf } from '../model/managed-fields';
import type { ObjectMeta } from '../model/objects';
import { MANAGED_BY, mayBeHelm } from './helm/marks';

interface Stranger extends KeyField {
  title: string;
  /** Set if other tools use the key too. */
  value?: string;
}

const STRANGERS: Stranger[] = [
  { title: 'kapp', section: 'labels', key: 'kapp.k14s.io/app' },
  { title: 'Tilt', section: 'labels', key: MANAGED_BY, value: 'tilt' },
  { title: 'Pulumi', section: 'labels', key: MANAGED_BY, value: 'pulumi' },
  { title: 'Tanka', section: 'labels', key: 'tanka.dev/environment' },
  { title: 'a kubectl ApplySet', section: 'labels', key: 'applyset.kubernetes.io/part-of' },
  { title: 'a kpt inventory', section: 'annotations', key: 'config.k8s.io/owning-inventory' },
  {
    title: 'a Flux ResourceSet',
    section: 'labels',
    key: 'resourceset.fluxcd.controlplane.io/name',
  },
];

/** Some of these tools deploy through Helm, and a chart may have such a label in it. */
function isFromManifest(metadata: ObjectMeta, field: KeyField, writers: string[]): boolean {
  return managersOf(metadata, field).some((one) => mayBeHelm(one) || writers.includes(one));
}

/** The titles of those whose own marks are on the object. */
export function strangersOn(metadata: ObjectMeta, gitOpsWriters: string[]): string[] {
  return STRANGERS.filter((stranger) => {
    const value = valueOf(metadata, stranger);
    if (value === undefined || value !== (stranger.value ?? value)) return false;
    return !isFromManifest(metadata, stranger, gitOpsWriters);
  }).map(({ title }) => title);
}
