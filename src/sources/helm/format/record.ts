import { type Verb, VERBS } from '../../../model/inventory';
import { STAMP } from '../../../model/names';
import { creationTime, isMapping, type ObjectMeta, type ObjectRef } from '../../../model/objects';
import { parseJson } from '../../../util/json';
import { SECOND } from '../../../util/time';

const RECORD_PREFIX = 'sh.helm.release.v1.';
const RECORD_NAME = /^sh\.helm\.release\.v1\.(.+)\.v([1-9]\d{0,8})$/;

export const DRIVERS = ['secrets', 'configmaps'] as const;
export type Driver = (typeof DRIVERS)[number];

export const STORAGE_KINDS = { secrets: 'Secret', configmaps: 'ConfigMap' };

/** Where a release's records are stored. */
export interface StorageAddress {
  driver: Driver;
  storageNamespace: string;
  name: string;
}

export interface RecordAddress extends StorageAddress {
  version: number;
}

/** What a record's metadata says, without opening its payload. */
export interface RecordHeader extends RecordAddress {
  uid: string;
  resourceVersion: string;
  status: string;
  createdAt: number;
  writtenAt: number;
  stamp: Stamp | undefined;
}

const IN_FLIGHT = new Map<string, Verb>([
  ['pending-install', 'install'],
  ['pending-upgrade', 'upgrade'],
  ['pending-rollback', 'rollback'],
  ['uninstalling', 'uninstall'],
]);

/** The operation that a status announces; undefined unless the status is in flight. */
export function verbOf(status: string | undefined): Verb | undefined {
  return IN_FLIGHT.get(status ?? '');
}

/** With no stamp to go by, only a pending or failed status shows that a revision never deployed. */
export function everDeployed({ status, stamp }: Pick<RecordHeader, 'status' | 'stamp'>): boolean {
  if (status === 'deployed') return true;
  return stamp ? stamp.deployed : status !== 'failed' && !status.startsWith('pending-');
}

/** A release record, or a chunk of one. */
export function isRecordStorage(ref: ObjectRef): boolean {
  return (
    ref.group === '' &&
    (ref.kind === 'Secret' || ref.kind === 'ConfigMap') &&
    ref.name.startsWith(RECORD_PREFIX)
  );
}

export function recordName({ name, version }: RecordAddress): string {
  return `${RECORD_PREFIX}${name}.v${version}`;
}

export function recordRef(address: RecordAddress): ObjectRef {
  return {
    group: '',
    kind: STORAGE_KINDS[address.driver],
    namespace: address.storageNamespace,
    name: recordName(address),
  };
}

export function addressOf(
  driver: Driver,
  storageNamespace: string | undefined,
  objectName: string | undefined,
): RecordAddress | undefined {
  const [, name, version] = RECORD_NAME.exec(objectName ?? '') ?? [];
  if (!name || !storageNamespace) return undefined;
  return { driver, storageNamespace, name, version: Number(version) };
}

/** For a record with no stamp: the latest time that its metadata tells of. */
function lastWrite(metadata: ObjectMeta, createdAt: number): number {
  const modifiedAt = Number(metadata.labels?.modifiedAt) * SECOND || 0;
  const times = (metadata.managedFields ?? []).map((entry) => Date.parse(entry.time ?? '') || 0);
  return Math.max(createdAt, modifiedAt, ...times);
}

export function readHeader(driver: Driver, metadata: ObjectMeta): RecordHeader | undefined {
  const address = addressOf(driver, metadata.namespace, metadata.name);
  const status = metadata.labels?.status;
  if (!address || !status) return undefined;
  const createdAt = creationTime(metadata) || 0;
  const stamp = readStamp(metadata);
  return {
    driver,
    storageNamespace: address.storageNamespace,
    name: address.name,
    version: address.version,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    status,
    createdAt,
    writtenAt: stamp?.at ?? lastWrite(metadata, createdAt),
    stamp,
  };
}

/** What the guard notes on a release record, because the DELETE that follows will not say. */
export interface Stamp {
  user: string;
  at: number;
  /** Whether this revision was ever `deployed`. */
  deployed: boolean;
  /** A `failed` status no longer tells which operation it was. */
  operation?: Verb;
}

export function readStamp(metadata: ObjectMeta): Stamp | undefined {
  const text = metadata.annotations?.[STAMP];
  const stored = text === undefined ? undefined : parseJson(text);
  if (!isMapping(stored) || typeof stored.user !== 'string' || typeof stored.at !== 'string') {
    return undefined;
  }
  const at = Date.parse(stored.at);
  if (Number.isNaN(at)) return undefined;
  return {
    user: stored.user,
    at,
    deployed: stored.deployed === true,
    operation: VERBS.find((known) => known === stored.operation),
  };
}

export function writeStamp({ user, at, deployed, operation }: Stamp): string {
  return JSON.stringify({ v: 1, user, at: new Date(at).toISOString(), deployed, operation });
}
