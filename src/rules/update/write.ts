/** What kind of write an UPDATE is, and who made it. The request says neither outright. */
import { isSameEntry, managersOf, type MetadataField } from '../../model/managed-fields';
import type { FieldSet, ManagedFieldsEntry, ObjectMeta } from '../../model/objects';
import { ownerOf, type ReleaseId } from '../../sources/helm/marks';
import type { Situation, UpdateRequest } from '../../model/request';

/** Field managers that write on others' behalf, so that being a field's manager says little about intent. */
const GENERAL_CLIENT =
  /^(kubectl(-.*)?|helm(\d.*|\.exe)?|(helm|kustomize)-controller|argocd(-.*)?|(hashicorp|terraform|opentofu)([-_ ].*)?)$/i;

export interface Write extends Situation<UpdateRequest> {
  before: ObjectMeta;
  after: ObjectMeta;
  owner: ReleaseId | undefined;
  /** The object was built from scratch, so whatever it lacks was forgotten rather than removed. */
  isRebuild: boolean;
  isTerminating: boolean;
  writer: string | undefined;
  byGeneralClient: boolean;
}

function hasNewField(fields: FieldSet, known: FieldSet | undefined): boolean {
  const pending: [FieldSet, FieldSet | undefined][] = [[fields, known]];
  for (let pair = pending.pop(); pair; pair = pending.pop()) {
    for (const [name, children] of Object.entries(pair[0])) {
      const knownChildren = pair[1]?.[name];
      if (!knownChildren && name !== '.') return true;
      if (children) pending.push([children, knownChildren]);
    }
  }
  return false;
}

function inferWriter(
  before: ManagedFieldsEntry[],
  after: ManagedFieldsEntry[],
): string | undefined {
  const advanced = after.filter((entry) => {
    const earlier = before.find((other) => isSameEntry(entry, other));
    return (
      !earlier ||
      (entry.time ?? '') > (earlier.time ?? '') ||
      hasNewField(entry.fieldsV1 ?? {}, earlier.fieldsV1)
    );
  });
  const managers = new Set(advanced.map((entry) => entry.manager));
  return managers.size === 1 ? advanced[0]?.manager : undefined;
}

export function describeWrite(situation: Situation<UpdateRequest>): Write {
  const { request, claims, policy, guardNamespace, now } = situation;
  const before = request.oldObject.metadata;
  const after = request.object.metadata;
  const writer =
    request.fieldManager || inferWriter(before.managedFields ?? [], after.managedFields ?? []);
  return {
    request,
    claims,
    policy,
    guardNamespace,
    now,
    before,
    after,
    writer,
    owner: ownerOf(before),
    isRebuild: !after.creationTimestamp,
    isTerminating: Boolean(before.deletionTimestamp),
    byGeneralClient: GENERAL_CLIENT.test(writer ?? ''),
  };
}

export function writerManages({ before, writer }: Write, field: MetadataField): boolean {
  return writer !== undefined && managersOf(before, field).includes(writer);
}

export function ownerHolds({ owner, claims }: Write): boolean {
  return owner !== undefined && claims.holders.includes(owner);
}
