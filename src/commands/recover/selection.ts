/** Finds the stored manifest of each object that a user wants back. */
import type { StoredDecision } from '../../audit/stored-decision';
import { gracesOf } from '../../kube/volumes';
import { unseenObject } from '../../model/marks';
import { describeObject, type ObjectRef, runsToCompletion } from '../../model/objects';
import { describeParties, describeParty, isGitOps } from '../../model/party';
import { splitReleaseName } from '../../sources/helm/marks';
import type { History } from '../../sources/helm/model/history';
import { UserError } from '../../util/errors';
import type { ClusterView } from '../shared/cluster-view';
import { findDeletion, resolveLost } from '../shared/deletion';
import { lookUpRelease, requireHistory } from '../shared/helm/release-lookup';
import type { StoredManifests, StoredObject } from '../shared/helm/stored-manifests';

export interface RecoveryRequest {
  /** As `KIND/NAME`. With none, all that `release` is missing. */
  names: string[];
  release?: string;
  namespace: string;
  /** The volume for the one claim that is named. */
  volume?: string;
  dryRun?: boolean;
}

/** An object that was asked for: where it is stored, or why it is not to be made if it is gone. */
export type Wanted =
  | { ref: ObjectRef; stored: StoredObject }
  | { ref: ObjectRef; stored?: undefined; status: 'skipped' | 'failed'; why: string };

export interface Context {
  view: ClusterView;
  manifests: StoredManifests;
  decisions: StoredDecision[];
  request: RecoveryRequest;
}

function leftToGitOps({ ledger }: ClusterView, ref: ObjectRef): Wanted | undefined {
  const { holders } = ledger.factsAbout(unseenObject(ref), Date.now());
  const party = holders.find(isGitOps);
  if (!party) return undefined;
  const holder = `${describeParty(party)} holds it, and its manifest is in Git`;
  return { ref, status: 'failed', why: `${holder}. Run: ${party.tool.restoreCommand(party, ref)}` };
}

function requireAtRest({ party, inFlight }: History): void {
  if (!inFlight) return;
  const status = `${describeParty(party)} is ${inFlight.revision.header.status}`;
  throw new UserError(
    `${status}. Wait for Helm to end; if it is stuck, scan says how to mend that`,
  );
}

async function wholeRelease({ view, manifests, request }: Context): Promise<Wanted[]> {
  const named = lookUpRelease(view.releases, request.release ?? '', request.namespace);
  const history = requireHistory(view.releases, named);
  requireAtRest(history);
  const { base, party } = history;
  const release = describeParty(party);
  if (!base) throw new UserError(`${release} was never deployed; helm upgrade makes its objects`);
  if (base.content?.problem) {
    const cause = base.content.problem.message;
    throw new UserError(`the manifest of ${release} cannot be read whole: ${cause}`);
  }
  return (await manifests.objectsOf(history, base)).map((stored): Wanted => {
    const { ref } = stored;
    if (runsToCompletion(ref)) {
      return { ref, status: 'skipped', why: 'it would run again; name it if you want that' };
    }
    return leftToGitOps(view, ref) ?? { ref, stored };
  });
}

/** Its holders; else the release that the trail names; else any release of the namespace. */
function likelyReleases({ view, decisions, request }: Context, ref: ObjectRef): History[] {
  const { ledger, releases } = view;
  if (request.release !== undefined) {
    const named = lookUpRelease(releases, request.release, request.namespace);
    return [named.history ?? requireHistory(releases, named)];
  }
  const holding = ledger.itemsFor(ref).filter((item) => item.hold);
  const holders = holding.flatMap(({ party }) => releases.historyOf(party) ?? []);
  if (holders.length > 0) return holders;
  const actor = findDeletion(view, decisions, ref)?.actor;
  const actors = releases.all().filter(({ party }) => party.name === actor);
  if (actors.length > 0) return actors;
  return releases
    .all()
    .filter(({ party }) => splitReleaseName(party.name).namespace === request.namespace);
}

/** Unless the trail or a volume tells of such an object, its name is taken for a typo. */
async function withoutManifest(context: Context, ref: ObjectRef): Promise<Wanted> {
  const { view, decisions, request } = context;
  const hint = request.release ? '' : '. For a release in another namespace, pass --release';
  const hasLeftVolume = (await gracesOf(view.api, ref)).length > 0;
  if (!hasLeftVolume && !findDeletion(view, decisions, ref)?.isCertain) {
    throw new UserError(`no stored revision lists ${describeObject(ref)}${hint}`);
  }
  const cause = "no chart made it, or its release's records are gone";
  const why = `no stored revision lists it: ${cause}. Make it again from its source${hint}`;
  return { ref, status: 'failed', why };
}

async function namedObject(context: Context, argument: string): Promise<Wanted> {
  const { view, manifests, decisions, request } = context;
  const ref = resolveLost(view, decisions, argument, request.namespace);
  // To name both the object and the release is to choose that release's version.
  const inGit = request.release === undefined ? leftToGitOps(view, ref) : undefined;
  if (inGit) return inGit;
  const found: StoredObject[] = [];
  for (const history of likelyReleases(context, ref)) {
    const stored = await manifests.find(history, ref);
    if (stored) found.push(stored);
  }
  const [stored, ...others] = found;
  if (!stored) return withoutManifest(context, ref);
  if (others.length > 0) {
    const releases = describeParties(found.map(({ history }) => history.party));
    throw new UserError(`${describeObject(ref)} is listed by ${releases}; choose with --release`);
  }
  requireAtRest(stored.history);
  return { ref, stored };
}

/** It throws on a name that leads nowhere, so that a typo stops the command before any change. */
export async function selectWanted(context: Context): Promise<Wanted[]> {
  if (context.request.names.length === 0) return wholeRelease(context);
  const wanted: Wanted[] = [];
  for (const argument of context.request.names) wanted.push(await namedObject(context, argument));
  return wanted;
}
