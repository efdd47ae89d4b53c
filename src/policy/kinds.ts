/**
 * The `kinds` of an entry. A policy is read with no cluster to ask, so a wrong name would silently
 * protect nothing. The likeliest slips are errors instead.
 */
import * as v from 'valibot';
import type { Matcher } from '../util/patterns';
import { type Field, show, somePatterns } from './fields';

/** What kubectl also takes for the kinds that hold state. */
const KUBECTL_NAMES = {
  PersistentVolumeClaim: ['pvc', 'pvcs', 'persistentvolumeclaims'],
  PersistentVolume: ['pv', 'pvs', 'persistentvolumes'],
  Namespace: ['ns', 'namespaces'],
  CustomResourceDefinition: ['crd', 'crds', 'customresourcedefinitions'],
};

function slipIn(pattern: unknown): string | undefined {
  if (typeof pattern !== 'string') return undefined;
  const word = pattern.trim().toLowerCase();
  if (/[,\s]/.test(word)) return `${show(pattern)} is not one kind; list each by itself`;
  const [kind] = Object.entries(KUBECTL_NAMES).find(([, names]) => names.includes(word)) ?? [];
  return kind && `${show(pattern)} is not a kind. Did you mean "${kind}"?`;
}

export const kindPatterns: Field<Matcher> = v.pipe(
  v.unknown(),
  v.rawCheck(({ dataset, addIssue }) => {
    const message = Array.isArray(dataset.value) && dataset.value.map(slipIn).find(Boolean);
    if (message) addIssue({ message });
  }),
  somePatterns,
);
