/** A label or annotation that the policy protects is restored after a rebuild, unless the writer set it. */
import type { MetadataField } from '../../model/managed-fields';
import { DISOWNED_FROM, REASON, UNGUARDED_UNTIL } from '../../model/names';
import { MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE } from '../../sources/helm/marks';
import { type Write, writerManages } from './write';

/** Marks have a rule of their own, and nobody wants an override back. */
const NEVER_BY_PATTERN = new Set([RELEASE_NAME, RELEASE_NAMESPACE, UNGUARDED_UNTIL, REASON]);

export function keysToRestore(write: Write): MetadataField[] {
  const { before, after, policy } = write;
  if (!write.isRebuild) return [];
  const isMark = (key: string): boolean =>
    NEVER_BY_PATTERN.has(key) ||
    (key === MANAGED_BY && write.owner !== undefined && before.labels?.[key] === 'Helm');
  return (['labels', 'annotations'] as const).flatMap((section) =>
    Object.keys(before[section] ?? {})
      .filter(
        (key) =>
          !Object.hasOwn(after[section] ?? {}, key) &&
          !isMark(key) &&
          (key === DISOWNED_FROM || policy.restoreKeys(key)),
      )
      .map((key): MetadataField => ({ section, key }))
      .filter((field) => !writerManages(write, field)),
  );
}
