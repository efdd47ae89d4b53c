/**
 * Judges a soak afterwards, and shares no code with the guard. It replays Helm's records in etcd's own order up
 * to each delete, and takes the deleting release from the API server's audit log, which the guard never sees.
 */
import { gunzipSync } from 'node:zlib';

export interface Change {
  type: string;
  object: { kind: string; metadata: { name: string; uid: string; resourceVersion: string; labels: Record<string, string> }; data: Record<string, string> };
}

interface Revision {
  status: string;
  objects: Set<string>;
}

function readRevision({ metadata, data }: Change['object']): Revision {
  const { manifest = '' } = JSON.parse(gunzipSync(Buffer.from(atob(data.release ?? ''), 'base64')).toString()) as { manifest?: string };
  return { status: metadata.labels.status ?? '', objects: new Set(manifest.match(/(?<=^ {2}name: ).*/gm)) };
}

/** Its deployed revision lists the object, and no operation that is under way would remove it. */
function holds(revisions: Map<number, Revision>, name: string): boolean {
  const newestFirst = [...revisions].sort(([left], [right]) => right - left).map(([, revision]) => revision);
  const [latest] = newestFirst;
  if (!latest || latest.status.startsWith('uninstall') || (latest.status.startsWith('pending') && !latest.objects.has(name))) return false;
  return newestFirst.find((revision) => revision.status === 'deployed')?.objects.has(name) ?? false;
}

/** `deleters` maps an object's UID to the release that deleted it. */
export function findLosses(changes: Change[], deleters: Map<string, string>): { deletes: number; losses: string[] } {
  const releases = new Map<string, Map<number, Revision>>();
  const losses: string[] = [];
  let deletes = 0;
  for (const { type, object } of changes.toSorted((left, right) => Number(left.object.metadata.resourceVersion) - Number(right.object.metadata.resourceVersion))) {
    const { name, uid, labels, resourceVersion } = object.metadata;
    if (object.kind === 'Secret') {
      const revisions = releases.get(labels.name ?? '') ?? new Map<number, Revision>();
      releases.set(labels.name ?? '', revisions);
      if (type === 'DELETED') revisions.delete(Number(labels.version));
      else revisions.set(Number(labels.version), readRevision(object));
    } else if (type === 'DELETED') {
      deletes++;
      const victims = [...releases].filter(([release, revisions]) => release !== deleters.get(uid) && holds(revisions, name)).map(([release]) => release);
      if (victims.length) losses.push(`${deleters.get(uid) ?? 'an unknown release'} deleted ${name} (${uid}) at ${resourceVersion} while ${victims.join(', ')} held it`);
    }
  }
  return { deletes, losses };
}
