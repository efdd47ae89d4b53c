import { isMapping, type KubeObject } from '../../model/objects';
import type { Rollout } from '../../model/rollout';

interface Kustomization extends KubeObject {
  status?: { conditions?: unknown };
}

/** A Kustomization lists only what it has applied. While it reconciles, `Ready` is unknown. */
export function rolloutOfKustomization({ metadata, status }: Kustomization): Rollout | undefined {
  const conditions = Array.isArray(status?.conditions) ? status.conditions.filter(isMapping) : [];
  const isAtWork = conditions.some((one) => one.type === 'Ready' && one.status === 'Unknown');
  return isAtWork ? undefined : { version: metadata.resourceVersion ?? '', made: () => true };
}
