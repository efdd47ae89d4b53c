/**
 * Objects cannot be listed in the same instant as what their parties have stored. So that is read
 * before and after, and only a party that was at rest throughout can be said to miss an object.
 */
import { type Api, ApiError } from '../../kube/api';
import type { Discovery } from '../../kube/discovery';
import { listAll, listEach, pathOf } from '../../kube/requests';
import type { Rollout } from '../../model/inventory';
import { objectKey, type ObjectRef } from '../../model/objects';
import type { Party } from '../../model/party';
import type { Policy } from '../../policy/policy';
import { PARTY_PAGES } from '../../sources/gitops/tool';
import {
  type Driver,
  DRIVERS,
  readHeader,
  type RecordHeader,
} from '../../sources/helm/format/record';
import { type History, historyId } from '../../sources/helm/model/history';
import { RecordLoader } from '../../sources/helm/watch/record-loader';
import { emptySources, type Sources } from '../../sources/sources';

type View = Sources & { api: Api; discovery: Discovery; policy: Policy };

/** By the party's id. A party that is at work has none. */
export type Rollouts = Map<string, Rollout>;

function versionOf({ uid, resourceVersion }: RecordHeader): string {
  return `${uid} ${resourceVersion}`;
}

/** What only a failed revision lists may never have been made. */
function rolloutOfRelease(view: View, { base, latest, inFlight }: History): Rollout | undefined {
  if (!base?.content || !latest || inFlight) return undefined;
  const { objects } = base.content;
  let keys: Set<string> | undefined;
  const made = (ref: ObjectRef): boolean => {
    keys ??= new Set(objects.map((listed) => objectKey(view.ledger.scopes.resolve(listed))));
    return keys.has(objectKey(ref));
  };
  return { version: versionOf(latest.header), made };
}

async function gitOpsRollouts(view: View): Promise<Rollouts> {
  const rollouts: Rollouts = new Map();
  const { ledger, gitOps } = emptySources(view.policy, view.api.server);
  for (const parties of gitOps) {
    const type = view.discovery.typeOf(parties.tool);
    if (!type || !view.ledger.toolsInSight.has(parties.tool)) continue;
    for await (const resource of listEach(view.api, pathOf(type), PARTY_PAGES)) {
      const { party } = parties.put(resource);
      const rollout = parties.tool.rolloutOf(resource);
      const holds = (ref: ObjectRef): boolean =>
        ledger.itemsFor(ref).some((item) => item.party.id === party.id && item.hold);
      const made = (ref: ObjectRef): boolean => holds(ref) && Boolean(rollout?.made(ref));
      rollouts.set(party.id, { version: rollout?.version ?? '', made });
    }
  }
  return rollouts;
}

/** The version of each release's latest record, from one list of metadata. */
async function latestRecords(
  view: View,
  driver: Driver,
  histories: History[],
): Promise<[string, string][]> {
  const places = histories.filter(({ address }) => address.driver === driver);
  const [first, ...others] = new Set(places.map(({ address }) => address.storageNamespace));
  if (!first) return [];
  // A user who may read only one namespace knows only of the releases in it.
  const namespace = others.length > 0 ? undefined : first;
  const { recordOwners } = view.policy;
  const loader = new RecordLoader(view.api, driver, view.releases, { recordOwners, namespace });
  const options = { query: loader.query, metadataOnly: 'list' } as const;
  const records = await listAll(view.api, loader.path, options);
  return records
    .flatMap(({ metadata }) => readHeader(driver, metadata) ?? [])
    .sort((left, right) => left.version - right.version)
    .map((header) => [historyId(header), versionOf(header)]);
}

export class RolloutWatch {
  private before: Rollouts = new Map();
  /** Set if the parties could not be read again. */
  failure: string | undefined;

  constructor(private readonly view: View) {}

  /** Call this before the objects are listed. */
  async begin(): Promise<void> {
    this.before = await this.orNone(gitOpsRollouts(this.view));
    for (const history of this.view.releases.all()) {
      const rollout = rolloutOfRelease(this.view, history);
      if (rollout) this.before.set(history.party.id, rollout);
    }
  }

  hadMade({ id }: Party, ref: ObjectRef): boolean {
    return this.before.get(id)?.made(ref) ?? false;
  }

  /** Call this after the lists. It returns the rollouts of those parties that have not moved. */
  async end(parties: Party[]): Promise<Rollouts> {
    const after = await this.orNone(this.readAgain(parties));
    return new Map(
      [...after].filter(([id, { version }]) => this.before.get(id)?.version === version),
    );
  }

  private async readAgain(parties: Party[]): Promise<Rollouts> {
    const histories = parties.flatMap((party) => this.view.releases.historyOf(party) ?? []);
    const hasGitOps = histories.length < parties.length;
    const after = hasGitOps ? await gitOpsRollouts(this.view) : new Map<string, Rollout>();
    for (const driver of DRIVERS) {
      for (const [id, version] of await latestRecords(this.view, driver, histories)) {
        const before = this.before.get(id);
        if (before) after.set(id, { ...before, version });
      }
    }
    return after;
  }

  private async orNone(reading: Promise<Rollouts>): Promise<Rollouts> {
    try {
      return await reading;
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      this.failure = error.message;
      return new Map();
    }
  }
}
