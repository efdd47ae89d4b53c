/** Writes the record that Helm would write into a copy of the history, to see what would follow. */
import type { Api } from '../../kube/api';
import type { Inventory, Verb } from '../../model/inventory';
import type { KubeObject } from '../../model/objects';
import { type Content, contentOf, type ListedObject } from '../../sources/helm/format/content';
import { UnreadableError } from '../../sources/helm/format/limits';
import { splitDocuments } from '../../sources/helm/format/manifest';
import { parseAnnotation } from '../../sources/helm/format/manifest-parse';
import type { Payload } from '../../sources/helm/format/payload';
import { everDeployed, type RecordHeader } from '../../sources/helm/format/record';
import { RESOURCE_POLICY, saysKeep, splitReleaseName } from '../../sources/helm/marks';
import { isHookOf } from '../../sources/helm/model/drops';
import { History } from '../../sources/helm/model/history';
import type { Operation } from '../../sources/helm/model/operations';
import type { Releases } from '../../sources/helm/model/releases';
import type { Revision } from '../../sources/helm/model/revisions';
import { UserError } from '../../util/errors';
import { type NamedRelease, readRevision, requireHistory } from '../shared/helm/release-lookup';

export type Change =
  | { kind: 'manifest'; rendered: Pick<Payload, 'manifest' | 'hooks'> }
  | { kind: 'rollback'; version: number }
  | { kind: 'uninstall' };

/** Who is imagined to run Helm, and when. */
export interface Run {
  user: string;
  now: number;
}

export interface Rehearsal {
  /** The release's inventory while the operation runs. */
  inventory: Inventory;
  applied: ListedObject[];
  /** The text that `applied` was read from. */
  manifest: string;
  /** The revision that a rollback goes to, or that the rollback of a failed upgrade would. */
  goodVersion: number | undefined;
  /** What Helm starts from. It deletes whatever of this it neither applies nor spares. */
  previous: ListedObject[];
  hooks: ListedObject[];
  /** An uninstall spares what the manifest says to keep. */
  sparedByManifest: ListedObject[];
  /** Any other operation spares what says so itself. */
  isSparedLive(object: KubeObject): boolean;
}

interface NextRecord {
  header: RecordHeader;
  payload: Payload;
  /** Set for a rollback: the revision that it copies. */
  copiedVersion?: number;
}

function pendingHeader(history: History, verb: Verb, { user, now }: Run): RecordHeader {
  return {
    ...history.address,
    version: (history.latest?.header.version ?? 0) + 1,
    uid: '',
    resourceVersion: '',
    status: `pending-${verb}`,
    createdAt: now,
    writtenAt: now,
    stamp: { user, at: now, deployed: false, operation: verb },
  };
}

function uninstallingHeader({ header }: Revision, { user, now }: Run): RecordHeader {
  const stamp = { user, at: now, deployed: everDeployed(header), operation: 'uninstall' as const };
  return { ...header, status: 'uninstalling', writtenAt: now, stamp };
}

function requireRevision(history: History, version: number): Revision {
  const revision = history.find(version);
  if (revision) return revision;
  const versions = history.revisions.map(({ header }) => header.version).join(', ');
  const release = history.party.name;
  throw new UserError(`release ${release} has no revision ${version}; it has ${versions}`);
}

async function nextRecord(
  api: Api,
  history: History,
  change: Change,
  run: Run,
): Promise<NextRecord> {
  if (change.kind === 'manifest') {
    const { namespace } = splitReleaseName(history.party.name);
    const verb = history.held.length > 0 ? 'upgrade' : 'install';
    const payload = { ...change.rendered, namespace, isRollback: false, isInPreDeleteHook: false };
    return { header: pendingHeader(history, verb, run), payload };
  }
  const latestVersion = history.latest?.header.version ?? 0;
  if (change.kind === 'uninstall') {
    const latest = requireRevision(history, latestVersion);
    return { header: uninstallingHeader(latest, run), payload: await readRevision(api, latest) };
  }
  // As in Helm, 0 is the previous revision.
  const target = requireRevision(history, change.version || latestVersion - 1);
  const payload = await readRevision(api, target);
  const header = pendingHeader(history, 'rollback', run);
  return { header, payload, copiedVersion: target.header.version };
}

async function readWhole(payload: Payload, { address }: History): Promise<Content> {
  try {
    const content = await contentOf(payload, address.storageNamespace);
    if (content.problem) throw new UnreadableError(content.problem.code, content.problem.message);
    return content;
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    throw new UserError(`the manifest cannot be read: ${error.message}`);
  }
}

function previousObjects({ sources }: Operation): ListedObject[] {
  return sources.flatMap(({ header, content }) => {
    if (!content?.problem) return content?.objects ?? [];
    const consequence = 'cannot be read, so what it would lose is unknown';
    throw new UserError(`revision ${header.version} ${consequence}: ${content.problem.message}`);
  });
}

function isKeptDocument(document: string): boolean {
  if (!document.includes(RESOURCE_POLICY)) return false;
  return saysKeep(parseAnnotation(document, RESOURCE_POLICY));
}

async function keptByManifest(payload: Payload, history: History): Promise<ListedObject[]> {
  const manifest = [...splitDocuments(payload.manifest)].filter(isKeptDocument).join('\n---\n');
  const { objects } = await readWhole({ ...payload, manifest, hooks: [] }, history);
  return objects;
}

function startingHistory(releases: Releases, release: NamedRelease, change: Change): History {
  if (change.kind !== 'manifest') return requireHistory(releases, release);
  const { namespace, name } = splitReleaseName(release.party.name);
  const address = { driver: 'secrets', storageNamespace: namespace, name } as const;
  return release.history ?? new History(address, releases.staleAfter);
}

export async function rehearse(
  { api, releases }: { api: Api; releases: Releases },
  release: NamedRelease,
  change: Change,
  run: Run,
): Promise<Rehearsal> {
  const before = startingHistory(releases, release, change);
  const { header, payload, copiedVersion } = await nextRecord(api, before, change, run);
  const content = await readWhole(payload, before);

  const history = before.copyWith(header, content, run.now);
  for (const unread of history.unread()) {
    unread.content = await readWhole(await readRevision(api, unread), history);
  }

  const operation = history.inFlight;
  if (!operation) throw new Error('the record that was just added is in flight');
  const isUninstall = change.kind === 'uninstall';
  return {
    inventory: releases.inventoryOf(history),
    applied: isUninstall ? [] : content.objects,
    manifest: payload.manifest,
    goodVersion: copiedVersion ?? operation.sources[0]?.header.version,
    previous: previousObjects(operation),
    hooks: content.hooks.filter((hook) => isHookOf(hook, operation.verb)),
    sparedByManifest: isUninstall ? await keptByManifest(payload, history) : [],
    isSparedLive: ({ metadata }) =>
      !isUninstall && metadata.annotations?.[RESOURCE_POLICY] === 'keep',
  };
}
