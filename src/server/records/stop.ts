/** Asks the rules about each delete of an upgrade, before Helm has changed anything. */
import { isClaim, isContainer, isVolume, type ObjectRef } from '../../model/objects';
import { imaginedDelete } from '../../model/request';
import type { Policy } from '../../policy/policy';
import { judge } from '../../rules/judge';
import { applyMode, refusalIn } from '../../rules/judgement';
import { isStillUsed, stopUpgrade } from '../../rules/stop';
import { readContent } from '../../sources/helm/format/content';
import { readPayload } from '../../sources/helm/format/payload';
import type { History } from '../../sources/helm/model/history';
import { chunksIn } from '../../sources/helm/watch/chunks';
import type { AdmissionResponse } from '../response';
import { liveObjects, prunedBy, type RecordParts, type RecordWrite } from './dropped';

function mayStop({ protect }: Policy, ref: ObjectRef): boolean {
  if (isContainer(ref)) return false;
  return isClaim(ref) || isVolume(ref) || protect.mayCover?.(ref) === true;
}

/** Undefined if the release lists nothing worth a stop. Most list nothing, and so cost nothing. */
async function historyAtRisk(
  { releases, feed, policy }: RecordParts,
  { header }: RecordWrite,
): Promise<History | undefined> {
  const known = releases.historyAt(header);
  const isCurrent = known?.latest?.header.version === header.version - 1 && !known.inFlight;
  if (!isCurrent) await feed.catchUp();
  const history = releases.historyAt(header);
  const listed = history?.held.flatMap(({ content }) => content?.objects ?? []);
  return listed?.some((ref) => mayStop(policy, ref)) ? history : undefined;
}

/** Undefined if there is nothing to say. */
export async function stopIfDestructive(
  parts: RecordParts,
  write: RecordWrite,
): Promise<AdmissionResponse | undefined> {
  const { request, header, deadline } = write;
  const before = await historyAtRisk(parts, write);
  if (!before) return undefined;
  const record = request.written.object;
  const chunks = chunksIn(parts.api, header.storageNamespace);
  const content = await readContent(header, record, chunks);
  if (content.problem) return undefined;

  const now = Date.now();
  const stamp = { user: request.user, at: now, deployed: false };
  const history = before.copyWith(
    { ...header, createdAt: now, writtenAt: now, stamp },
    content,
    now,
  );
  const inventory = parts.releases.inventoryOf(history);
  const dropped = prunedBy(inventory).filter((ref) => mayStop(parts.policy, ref));
  if (dropped.length === 0) return undefined;
  const { manifest } = await readPayload(header.driver, record, chunks);
  const unused = dropped.filter((ref) => !isStillUsed(ref, manifest));
  const targets = await liveObjects(parts, unused, deadline);
  if (targets.length === 0 || !(await parts.feed.catchUp())) return undefined;

  const { id, user, groups, dryRun } = request;
  const deletes = targets.map((one) => ({ ...imaginedDelete(one, user, groups), id, dryRun }));
  const stopping = parts.ledger
    .supposing(inventory, () => deletes.map((one) => judge(parts, one, Date.now())))
    .filter((judgement) => refusalIn(judgement)?.stopsUpgrade);
  // A release may span namespaces whose modes differ.
  const first = stopping.find(({ mode }) => mode === 'enforce') ?? stopping[0];
  if (!first || Date.now() >= deadline) return undefined;
  const objects = stopping.map(({ situation }) => situation.request.ref);
  const decision = stopUpgrade(history.party.name, first.situation.facts.owner, objects);
  return parts.guard.conclude(applyMode(first.situation, [decision]));
}
