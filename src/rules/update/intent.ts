/** The signs that a write means to remove a finalizer, and has not just forgotten it. */
import { isDeepStrictEqual } from 'node:util';
import { entriesManaging, managersOf, type MetadataField } from '../../model/managed-fields';
import { isCrd, isMapping, type KubeObject, type ObjectMeta } from '../../model/objects';
import { parseJson } from '../../util/json';
import { gitOpsManages, type Write } from './write';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** With these, a person spells out each change. */
const BY_HAND = ['kubectl-patch', 'kubectl-edit'];

/** The object without its finalizers and the bookkeeping that changes along with them. */
function substance(object: KubeObject): object {
  const metadata = {
    ...object.metadata,
    annotations: { ...object.metadata.annotations, [LAST_APPLIED]: '' },
    finalizers: null,
    managedFields: null,
    resourceVersion: null,
    generation: null,
  };
  return { ...object, metadata };
}

function onlyRemovesFinalizers({ request, before, after }: Write): boolean {
  const addsOne = after.finalizers?.some((finalizer) => !before.finalizers?.includes(finalizer));
  if (addsOne) return false;
  return isDeepStrictEqual(substance(request.stored.object), substance(request.written.object));
}

export function isDeliberate(write: Write): boolean {
  if (BY_HAND.includes(write.writer ?? '')) return true;
  // A chart that drops its own finalizer sends a list that lacks the others' too.
  return write.facts.retiredFinalizers.length === 0 && onlyRemovesFinalizers(write);
}

/** The finalizers in the manifest that `kubectl apply` last sent; undefined if it sent none. */
function lastAppliedFinalizers({ annotations }: ObjectMeta): unknown[] | undefined {
  const text = annotations?.[LAST_APPLIED];
  if (text === undefined) return undefined;
  const manifest = parseJson(text);
  if (!isMapping(manifest) || !isMapping(manifest.metadata)) return undefined;
  const { finalizers } = manifest.metadata;
  return Array.isArray(finalizers) ? (finalizers as unknown[]) : [];
}

/**
 * What a GitOps tool set on an object came from Git, and so did what it inherited from a chart that
 * it took over. Its own finalizers are on its own resources, which it does not write in this way.
 */
function isSuccessors(write: Write, field: MetadataField): boolean {
  const { facts, request, byGitOps } = write;
  if (!byGitOps || write.tools.isToolsFinalizer(field.key)) return false;
  const isInherited = facts.leftBehind.length > 0 && facts.manifestFinalizers.includes(field.key);
  const isTracked = request.written.marks.trackers.length > 0 || isCrd(request.ref);
  return isInherited || (isTracked && gitOpsManages(write, field));
}

/**
 * Whether the finalizer came from a manifest whose new version leaves it out. Generators write
 * `creationTimestamp: null` into manifests, so such a write can look like a rebuild.
 */
export function leftItsManifest(write: Write, field: MetadataField): boolean {
  const { facts, before, after, writer } = write;
  if (facts.retiredFinalizers.includes(field.key)) return true;
  if (isSuccessors(write, field)) return true;
  const wasApplied = lastAppliedFinalizers(before)?.includes(field.key);
  if (wasApplied && lastAppliedFinalizers(after)?.includes(field.key) === false) return true;
  // In a server-side apply, the manager's entry is its manifest. A PUT by the same client, such as
  // a forced upgrade, knows nothing of that, and so proves nothing if a chart still lists it.
  const managing = entriesManaging(before, field);
  const isWritersAlone =
    managing.length > 0 &&
    managing.every((entry) => entry.operation === 'Apply' && entry.manager === writer);
  return isWritersAlone && !facts.manifestFinalizers.includes(field.key);
}

/**
 * A rebuild that only removes fields advances no manager. But a controller that sends whole
 * objects sends what it manages, so the sole manager of all that survived is the likely writer.
 */
export function likelyWriterManages(write: Write, field: MetadataField): boolean {
  if (write.writer !== undefined) return false;
  // A write to the object itself leaves its status alone, whoever manages that.
  const surviving = (write.after.managedFields ?? []).filter((entry) => !entry.subresource);
  const [manager, ...others] = new Set(surviving.map((entry) => entry.manager ?? ''));
  if (manager === undefined || others.length > 0) return false;
  if (write.tools.isGeneralClient(manager)) return false;
  return managersOf(write.before, field).includes(manager);
}
