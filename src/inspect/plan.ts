/** Puts the record that Helm would write into the ledger, and asks the server's rules about each delete that would follow. */
import type { AuditEntry } from '../audit/entry';
import { UserError } from '../util/errors';
import { type KubeObject, objectKey, type ObjectRef, qualifiedKind } from '../model/objects';
import { mapParallel } from '../util/parallel';
import { summarise } from '../util/text';
import { describeOwner, trackersOf } from '../sources/tracking';
import { type Content, contentOf, type ListedObject } from '../sources/helm/formats/content';
import { UnreadableError } from '../sources/helm/formats/limits';
import { splitDocuments } from '../sources/helm/formats/manifest';
import { parseAnnotation } from '../sources/helm/formats/manifest-parse';
import { ownerOf, RESOURCE_POLICY, splitReleaseId } from '../sources/helm/marks';
import type { Payload } from '../sources/helm/formats/payload';
import { everDeployed, type RecordHeader } from '../sources/helm/formats/record';
import type { Operation } from '../sources/helm/formats/stamp';
import type { Api } from '../kube/api';
import { type Discovery, locate } from '../kube/discovery';
import type { Activity, History, Revision } from '../sources/helm/history';
import { isHookOf } from '../sources/helm/inventory';
import { readLiveObject } from '../kube/live-object';
import { type FullKnowledge, IMAGINARY_USER, judgeDelete } from './simulator';
import { type NamedRelease, readRevision, requireHistory } from '../sources/helm/release-lookup';

export type Change =
  | { kind: 'manifest'; rendered: Pick<Payload, 'manifest' | 'hooks'> }
  | { kind: 'rollback'; version: number }
  | { kind: 'uninstall' };

/** What `release-guard plan -o json` prints. */
export interface PlanStep {
  action: 'delete' | 'keep' | 'leave' | 'take' | 'adopt';
  object: ObjectRef;
  conflict: boolean;
  /** The guard's rule, for a delete. */
  rule: string | null;
  message: string;
}

export interface PlanContext extends FullKnowledge {
  api: Api;
  discovery: Discovery;
  note(text: string): void;
}

interface Live {
  ref: ObjectRef;
  object: KubeObject;
  listed: ListedObject;
}

async function liveObjects(
  { api, discovery }: PlanContext,
  listedObjects: ListedObject[],
): Promise<Map<string, Live>> {
  const found = await mapParallel(listedObjects, 8, async (listed): Promise<[string, Live][]> => {
    const type = discovery.typeOf(listed);
    const located = type && locate(type, listed.namespace, listed.name);
    const object = located && (await readLiveObject(api, located));
    return located && object
      ? [[objectKey(located.ref), { ref: located.ref, object, listed }]]
      : [];
  });
  return new Map(found.flat());
}

function installOrUpgrade(history: History | undefined): Operation {
  return history?.held.length ? 'upgrade' : 'install';
}

async function nextRevision(
  { api, ledger }: PlanContext,
  release: NamedRelease,
  change: Change,
  now: number,
): Promise<{ header: RecordHeader; payload: Payload }> {
  const history = change.kind === 'manifest' ? release.history : requireHistory(ledger, release);
  const latest = history?.latest;
  const { namespace, name } = splitReleaseId(release.id);
  const stamped = (
    operation: Operation,
    deployed = false,
  ): Pick<RecordHeader, 'stamp' | 'writtenAt'> => ({
    writtenAt: now,
    stamp: { user: IMAGINARY_USER, at: now, deployed, operation },
  });
  if (change.kind === 'uninstall' && latest) {
    return {
      header: {
        ...latest.header,
        status: 'uninstalling',
        ...stamped('uninstall', everDeployed(latest.header)),
      },
      payload: await readRevision(api, latest),
    };
  }
  const address = latest?.header ?? {
    driver: 'secrets',
    storageNamespace: namespace,
    name,
    version: 0,
  };
  const pending = (operation: Operation): RecordHeader => ({
    ...address,
    version: address.version + 1,
    uid: '',
    resourceVersion: '',
    createdAt: now,
    status: `pending-${operation}`,
    ...stamped(operation),
  });
  if (change.kind === 'manifest')
    return {
      header: pending(installOrUpgrade(history)),
      payload: { ...change.rendered, namespace, isRollback: false },
    };
  const target = rollbackTarget(release, history, change, address.version);
  return { header: pending('rollback'), payload: await readRevision(api, target) };
}

function rollbackTarget(
  release: NamedRelease,
  history: History | undefined,
  change: Change,
  latestVersion: number,
): Revision {
  // As in Helm, 0 is the previous revision.
  const version = (change.kind === 'rollback' && change.version) || latestVersion - 1;
  const target = history?.find(version);
  if (target) return target;
  const versions = history?.revisions.map(({ header }) => header.version).join(', ');
  throw new UserError(`release ${release.id} has no revision ${version}; it has ${versions}`);
}

async function readWhole(payload: Payload, storageNamespace: string): Promise<Content> {
  const content = await contentOf(payload, storageNamespace).catch((error: unknown) => {
    throw error instanceof UnreadableError
      ? new UserError(`the manifest cannot be read: ${error.message}`)
      : error;
  });
  if (content.problem) throw new UserError(`the manifest cannot be read: ${content.problem}`);
  return content;
}

function deletionStep(
  { rule, verdict, code, mode, message }: AuditEntry,
  ref: ObjectRef,
  isHook: boolean,
): PlanStep {
  const step = { object: ref, rule };
  if (verdict === 'refuse')
    return {
      ...step,
      action: 'keep',
      conflict: true,
      message: code === 403 ? `${message}; Helm gets a 403` : message,
    };
  if (verdict === 'would-refuse')
    return {
      ...step,
      action: 'delete',
      conflict: true,
      message: `${message}; but the guard is in ${mode} mode here`,
    };
  return {
    ...step,
    action: 'delete',
    conflict: false,
    message:
      rule === 'own-delete' ? (isHook ? 'a hook replaces it' : 'the release drops it') : message,
  };
}

/** An upgrade honours `keep` on the live object; an uninstall, only in the manifest. */
async function deletions(
  context: PlanContext,
  { operation, revision, sources }: Activity,
  payload: Payload,
  staying: Map<string, Live>,
  now: number,
): Promise<PlanStep[]> {
  const broken = sources.find((source) => source.content?.problem);
  if (broken)
    throw new UserError(
      `revision ${broken.header.version} cannot be read, so what it would lose is unknown: ${broken.content?.problem}`,
    );
  const keptByChart = [...splitDocuments(operation === 'uninstall' ? payload.manifest : '')].filter(
    (document) =>
      document.includes(RESOURCE_POLICY) &&
      parseAnnotation(document, RESOURCE_POLICY).trim().toLowerCase() === 'keep',
  );
  const spared = await liveObjects(
    context,
    (
      await readWhole(
        { ...payload, manifest: keptByChart.join('\n---\n'), hooks: [] },
        revision.history.storageNamespace,
      )
    ).objects,
  );
  const hooks = await liveObjects(
    context,
    revision.content?.hooks.filter((hook) => isHookOf(hook, operation)) ?? [],
  );
  const dropped = await liveObjects(
    context,
    sources.flatMap((source) => source.content?.objects ?? []),
  );
  return [...new Map([...dropped].filter(([key]) => !staying.has(key)).concat([...hooks]))].map(
    ([key, { ref, object }]): PlanStep => {
      const isLeft =
        !hooks.has(key) &&
        (operation === 'uninstall'
          ? spared.has(key)
          : object.metadata.annotations?.[RESOURCE_POLICY] === 'keep');
      if (isLeft)
        return {
          action: 'leave',
          object: ref,
          conflict: false,
          rule: null,
          message: `Helm leaves it: ${RESOURCE_POLICY} is keep`,
        };
      return deletionStep(judgeDelete(context, ref, object, now), ref, hooks.has(key));
    },
  );
}

function takeover(
  context: PlanContext,
  release: string,
  { ref, object, listed }: Live,
  now: number,
): PlanStep[] {
  const owner = ownerOf(object.metadata);
  const { holders } = context.ledger.claims(ref, object, now);
  const step = { object: ref, rule: null };
  const ownTrackers = [
    ...(listed.trackers ?? []),
    ...context.ledger.trackersFromCharts(ref, release),
  ];
  // Marks that already name this release are how a move is agreed on.
  const losers = [
    ...new Set(
      owner === release
        ? []
        : [...(owner ? [owner] : []), ...holders, ...trackersOf(object.metadata, ref)],
    ),
  ].filter((party) => party !== release && !ownTrackers.includes(party));
  if (losers.length)
    return [
      {
        ...step,
        action: 'take',
        conflict: true,
        message: `it would be taken from ${summarise(losers.map(describeOwner))}`,
      },
    ];
  if (holders.includes(release)) return [];
  return [
    {
      ...step,
      action: 'adopt',
      conflict: false,
      message: owner
        ? 'it is already marked for this release'
        : 'it exists with no owner, so Helm needs --take-ownership',
    },
  ];
}

export async function plan(
  context: PlanContext,
  release: NamedRelease,
  change: Change,
  now: number,
): Promise<PlanStep[]> {
  const { header, payload } = await nextRevision(context, release, change, now);
  const content = await readWhole(payload, header.storageNamespace);
  const unserved = new Set(
    content.objects.filter((listed) => !context.discovery.typeOf(listed)).map(qualifiedKind),
  );
  if (unserved.size)
    context.note(
      `the cluster serves no ${summarise([...unserved])}; check the spelling, unless the chart brings the CRD`,
    );
  const staying = await liveObjects(context, change.kind === 'uninstall' ? [] : content.objects);
  const takeovers = [...staying.values()].flatMap((live) =>
    takeover(context, release.id, live, now),
  );
  const history = context.ledger.records.put(header, content, now);
  for (const revision of context.ledger.records.unread(history)) {
    context.ledger.records.put(
      revision.header,
      await readWhole(await readRevision(context.api, revision), history.storageNamespace),
      now,
    );
  }
  return [
    ...(history.inFlight ? await deletions(context, history.inFlight, payload, staying, now) : []),
    ...takeovers,
  ];
}
