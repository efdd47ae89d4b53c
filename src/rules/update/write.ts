/** What kind of write an UPDATE is, and who made it. The request says neither outright. */
import { holdersAgainst } from '../../model/facts';
import { isSameEntry, managersOf, type MetadataField } from '../../model/managed-fields';
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from '../../model/objects';
import type { Updating } from '../judgement';

export interface Write extends Updating {
  before: ObjectMeta;
  after: ObjectMeta;
  /** The object was built from scratch, so whatever it lacks was forgotten, not removed. */
  isRebuild: boolean;
  isTerminating: boolean;
  /** The field manager behind the write, if it can be told. */
  writer: string | undefined;
  byGeneralClient: boolean;
  byGitOps: boolean;
  /** The owner holds the object, and is not just left behind by the tool that is writing. */
  isOwnerHolding: boolean;
}

/** The client chooses how deep the trees are, so they are walked without recursion. */
function hasNewField(fields: FieldSet, known: FieldSet | undefined): boolean {
  const pending = [{ fields, known }];
  for (let level = pending.pop(); level; level = pending.pop()) {
    for (const [name, children] of Object.entries(level.fields)) {
      const knownChildren = level.known?.[name];
      // The name `.` stands for the parent itself.
      if (!knownChildren && name !== '.') return true;
      if (children) pending.push({ fields: children, known: knownChildren });
    }
  }
  return false;
}

function hasAdvanced(entry: ManagedFieldsEntry, before: ManagedFieldsEntry[]): boolean {
  const earlier = before.find((other) => isSameEntry(entry, other));
  if (!earlier) return true;
  const isNewer = (entry.time ?? '') > (earlier.time ?? '');
  return isNewer || hasNewField(entry.fieldsV1 ?? {}, earlier.fieldsV1);
}

/** The API server updates `managedFields` before it asks, and only the writer's entry gains. */
function inferWriter(before: ObjectMeta, after: ObjectMeta): string | undefined {
  const entries = after.managedFields ?? [];
  const advanced = entries.filter((entry) => hasAdvanced(entry, before.managedFields ?? []));
  const managers = new Set(advanced.map((entry) => entry.manager));
  return managers.size === 1 ? advanced[0]?.manager : undefined;
}

export function describeWrite(situation: Updating): Write {
  const { request, facts, policy, tools, guardNamespace, now } = situation;
  const before = request.stored.object.metadata;
  const after = request.written.object.metadata;
  const writer = request.fieldManager || inferWriter(before, after);
  // A write that only removes fields advances no manager, and then only its user tells.
  const byGitOps = writer ? tools.isGitOpsWriter(writer) : policy.gitOpsUsers(request.user);
  const holders = holdersAgainst(facts, byGitOps ? 'GitOps' : 'release');
  return {
    request,
    facts,
    policy,
    tools,
    guardNamespace,
    now,
    before,
    after,
    writer,
    // A client that read the object first sends its creation time back.
    isRebuild: !after.creationTimestamp,
    isTerminating: Boolean(before.deletionTimestamp),
    byGeneralClient: tools.isGeneralClient(writer ?? ''),
    byGitOps,
    isOwnerHolding: holders.some((holder) => holder.name === facts.owner),
  };
}

export function writerManages({ before, writer }: Write, field: MetadataField): boolean {
  return writer !== undefined && managersOf(before, field).includes(writer);
}

export function gitOpsManages({ before, tools }: Write, field: MetadataField): boolean {
  return managersOf(before, field).some((manager) => tools.isGitOpsWriter(manager));
}
