/** Reads stored decisions back. */
import { UserError } from '../common/errors';
import { namespaceOf, qualifiedKind } from '../common/objects';
import { backoff, sleep } from '../common/time';
import { type Api, hasStatus } from '../kube/api';
import { listPages } from '../kube/requests';
import { type DecisionRecord, decisionsPath, type StoredDecision } from './stored-decision';

export interface DecisionFilter {
  id?: string;
  namespace?: string;
  since?: number;
  /** `name` or `namespace/name`. */
  release?: string;
  user?: string;
  verdict?: string;
  rule?: string;
  object?: { kind?: string; name: string };
}

export function matchesFilter(
  record: DecisionRecord,
  { id, namespace, since, release, user, verdict, rule, object }: DecisionFilter,
): boolean {
  const parties = [record.owner, record.actor, ...record.holders].filter(
    (party) => typeof party === 'string',
  );
  const tenant = namespaceOf(record.object);
  const kinds = [record.object.kind, qualifiedKind(record.object)].map((kind) =>
    kind.toLowerCase(),
  );
  return (
    (!id || record.id === id) &&
    // A cluster-scoped object concerns the namespaces of the releases that contest it.
    (!namespace ||
      (tenant
        ? tenant === namespace
        : parties.some((party) => party.startsWith(`${namespace}/`)))) &&
    (!since || Date.parse(record.lastSeen) >= since) &&
    (!release ||
      parties.some(
        (party) =>
          party === release || party.endsWith(`/${release}`) || party.endsWith(`:${release}`),
      )) &&
    (!user || record.user === user) &&
    (!verdict || record.verdict === verdict) &&
    (!rule || record.rule === rule) &&
    (!object ||
      (record.object.name === object.name &&
        (!object.kind || kinds.includes(object.kind.toLowerCase()))))
  );
}

export class NoTrail extends UserError {}

/** Oldest first, and the version to follow on from. */
export async function listDecisions(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  onProgress?: (read: number) => void,
): Promise<{ records: DecisionRecord[]; version: string }> {
  const records: DecisionRecord[] = [];
  let version = '';
  let read = 0;
  try {
    const query = { fieldSelector: filter.id && `metadata.name=${filter.id}` };
    for await (const page of listPages<StoredDecision>(api, decisionsPath(guardNamespace), 500, {
      query,
    })) {
      records.push(
        ...page.items.map((item) => item.spec).filter((record) => matchesFilter(record, filter)),
      );
      version = page.metadata.resourceVersion;
      onProgress?.((read += page.items.length));
    }
  } catch (error) {
    throw hasStatus(error, 404)
      ? new NoTrail('this cluster has no audit trail: release-guard has never been installed in it')
      : error;
  }
  return {
    records: records.sort((left, right) => left.lastSeen.localeCompare(right.lastSeen)),
    version,
  };
}

/** The records so far, and then each new one or repeat, across lost connections. */
export async function* followDecisions(
  api: Api,
  guardNamespace: string,
  filter: DecisionFilter,
  stopping: AbortSignal,
): AsyncGenerator<DecisionRecord[]> {
  const shown = new Map<string, number>();
  const news = (records: DecisionRecord[]): DecisionRecord[] =>
    records.filter(({ id, count }) => shown.get(id) !== count && shown.set(id, count));
  const first = await listDecisions(api, guardNamespace, filter);
  yield news(first.records);
  let version: string | undefined = first.version;
  for (let failures = 0; !stopping.aborted;) {
    try {
      if (version === undefined) {
        const listed = await listDecisions(api, guardNamespace, filter);
        version = listed.version;
        yield news(listed.records);
      }
      for await (const { type, object } of api.watch<StoredDecision>(
        decisionsPath(guardNamespace),
        { resourceVersion: version },
        stopping,
      )) {
        version = object.metadata.resourceVersion;
        if (type === 'DELETED') shown.delete(object.spec.id);
        else if (type !== 'BOOKMARK' && matchesFilter(object.spec, filter))
          yield news([object.spec]);
      }
      failures = 0;
    } catch (error) {
      // An API server that is starting refuses for a moment before it knows the roles.
      if (hasStatus(error, 401, 403) && failures > 5) throw error;
      if (hasStatus(error, 410)) version = undefined;
      await sleep(backoff(failures++), stopping);
    }
  }
}
