/**
 * Judges a soak afterwards, and shares no code with the guard. It replays Helm's records in etcd's
 * own order up to each delete, and takes the deleting release from the API server's audit log,
 * which the guard never sees.
 */
import { gunzipSync } from 'node:zlib';

export interface Change {
  type: string;
  object: {
    kind: string;
    metadata: {
      name: string;
      uid: string;
      resourceVersion: string;
      labels: Record<string, string>;
    };
    data: Record<string, string>;
  };
}

/**
 * A DELETE that was not refused, in the order of the audit log. `uid` is there if its client heard
 * of success.
 */
export interface Attempt {
  name: string;
  release: string;
  uid: string | undefined;
}

interface Revision {
  status: string;
  objects: Set<string>;
}

function readRevision({ metadata, data }: Change['object']): Revision {
  const { manifest = '' } = JSON.parse(
    gunzipSync(Buffer.from(atob(data.release ?? ''), 'base64')).toString(),
  ) as { manifest?: string };
  return {
    status: metadata.labels.status ?? '',
    objects: new Set(manifest.match(/(?<=^ {2}name: ).*/gm)),
  };
}

/** Its deployed revision lists the object, and no operation that is under way would remove it. */
function holds(revisions: Map<number, Revision>, name: string): boolean {
  const newestFirst = [...revisions]
    .sort(([left], [right]) => right - left)
    .map(([, revision]) => revision);
  const [latest] = newestFirst;
  if (
    !latest ||
    latest.status.startsWith('uninstall') ||
    (latest.status.startsWith('pending') && !latest.objects.has(name))
  )
    return false;
  return newestFirst.find((revision) => revision.status === 'deployed')?.objects.has(name) ?? false;
}

/**
 * Undefined unless one release alone can have deleted it. `gone` are the UIDs that were deleted
 * before.
 */
function deleterOf(
  name: string,
  uid: string,
  attempts: Attempt[],
  gone: Set<string>,
): string | undefined {
  const confirmed = attempts.find((attempt) => attempt.uid === uid);
  if (confirmed) return confirmed.release;
  // A cancelled Helm can exit while its delete is under way, which then lands with no answer in
  // the log.
  const onName = attempts.filter((attempt) => attempt.name === name);
  const since = onName.slice(
    onName.findLastIndex((attempt) => attempt.uid !== undefined && gone.has(attempt.uid)) + 1,
  );
  const nextConfirmed = since.findIndex((attempt) => attempt.uid !== undefined);
  const suspects = new Set(
    since.slice(0, nextConfirmed < 0 ? undefined : nextConfirmed).map((attempt) => attempt.release),
  );
  return suspects.size === 1 ? [...suspects][0] : undefined;
}

export function findLosses(
  changes: Change[],
  attempts: Attempt[],
): { deletes: number; losses: string[] } {
  const releases = new Map<string, Map<number, Revision>>();
  const losses: string[] = [];
  const gone = new Set<string>();
  for (const { type, object } of changes.toSorted(
    (left, right) =>
      Number(left.object.metadata.resourceVersion) - Number(right.object.metadata.resourceVersion),
  )) {
    const { name, uid, labels, resourceVersion } = object.metadata;
    if (object.kind === 'Secret') {
      const revisions = releases.get(labels.name ?? '') ?? new Map<number, Revision>();
      releases.set(labels.name ?? '', revisions);
      if (type === 'DELETED') revisions.delete(Number(labels.version));
      else revisions.set(Number(labels.version), readRevision(object));
    } else if (type === 'DELETED') {
      const deleter = deleterOf(name, uid, attempts, gone);
      gone.add(uid);
      const victims = [...releases]
        .filter(([release, revisions]) => release !== deleter && holds(revisions, name))
        .map(([release]) => release);
      if (victims.length)
        losses.push(
          `${deleter ?? 'an unknown release'} deleted ${name} (${uid}) ` +
            `at ${resourceVersion} while ${victims.join(', ')} held it`,
        );
    }
  }
  return { deletes: gone.size, losses };
}
