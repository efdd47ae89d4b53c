/** Makes lost objects again from their releases' stored manifests. */
import type { StoredDecision } from '../../audit/stored-decision';
import { ApiError, hasStatus } from '../../kube/api';
import { readLiveObject, resourcePath } from '../../kube/requests';
import { claimRef, type Graced } from '../../model/grace';
import {
  definedKind,
  isClaim,
  isContainer,
  isCrd,
  type KubeObject,
  namespaceRef,
  objectKey,
  type ObjectRef,
  qualifiedKind,
  volumeOf,
} from '../../model/objects';
import { UnreadableError } from '../../sources/helm/format/limits';
import { UserError } from '../../util/errors';
import { SECOND, sleep } from '../../util/time';
import type { ClusterView } from '../shared/cluster-view';
import type { Body } from '../shared/helm/manifest-bodies';
import { bodyOf, StoredManifests, type StoredObject } from '../shared/helm/stored-manifests';
import {
  type Binding,
  bindVolume,
  claimFromGrace,
  givePolicyBack,
  graceToRecover,
  remarksOnLiveClaim,
  remarksOnLostClaim,
} from './claims';
import {
  createObject,
  type Creation,
  describeRefusal,
  markedBody,
  Obstacle,
  remarksOn,
} from './creation';
import { type Context, type RecoveryRequest, selectWanted, type Wanted } from './selection';

/** A new CRD is served within moments, or after five seconds with several API servers. */
const TRIES_AFTER_NEW_CRD = 60;
const PAUSE = SECOND / 4;

export interface Outcome {
  ref: ObjectRef;
  /** In a dry run, `recovered` means that it would be. */
  status: 'recovered' | 'exists' | 'skipped' | 'failed';
  /** The manifest that it was made from. */
  source?: { release: string; revision: number };
  remarks: string[];
}

interface Place {
  plural: string;
  namespaced: boolean;
}

function requireBody(stored: StoredObject): Body {
  const body = bodyOf(stored);
  if (!body) throw new Obstacle('its document cannot be read whole');
  return body;
}

function describeFailure(ref: ObjectRef, error: unknown): string {
  if (error instanceof Obstacle) return error.message;
  if (error instanceof UnreadableError) return `its document ${error.message}`;
  if (error instanceof ApiError && error.status !== 401) return describeRefusal(ref, error);
  throw error;
}

class Recovery {
  private readonly outcomes = new Map<string, Outcome>();
  /** By qualified kind: those whose CRDs this run has made. */
  private readonly newKinds = new Map<string, Place>();
  private readonly dryRun: string | undefined;

  constructor(
    private readonly context: Context,
    private readonly report: (outcome: Outcome) => void,
  ) {
    this.dryRun = context.request.dryRun ? 'All' : undefined;
  }

  /** Each object is dealt with once, however many others need it. */
  async recover(wanted: Wanted): Promise<Outcome> {
    const { ref } = wanted;
    const known = this.outcomes.get(objectKey(ref));
    if (known) return known;
    const outcome = await this.attempt(wanted).catch((error): Outcome => ({
      ref,
      status: 'failed',
      remarks: [describeFailure(ref, error)],
    }));
    this.outcomes.set(objectKey(ref), outcome);
    this.report(outcome);
    return outcome;
  }

  private async readLive(ref: ObjectRef): Promise<KubeObject | undefined> {
    const { api, discovery } = this.context.view;
    const located = discovery.locate(ref);
    return located && readLiveObject(api, located);
  }

  private async attempt(wanted: Wanted): Promise<Outcome> {
    const { ref } = wanted;
    const live = await this.readLive(ref);
    if (live?.metadata.deletionTimestamp) {
      throw new Obstacle('it is still being deleted; recover it once it has gone');
    }
    const { api } = this.context.view;
    if (live) {
      const remarks = isClaim(ref) ? await remarksOnLiveClaim(api, ref, live) : [];
      return { ref, status: 'exists', remarks };
    }
    if (wanted.stored) return this.make(wanted.stored);
    const graced = await graceToRecover(this.context, ref);
    if (graced) return this.makeFromGrace(graced);
    const onVolumes = isClaim(ref) ? await remarksOnLostClaim(api, ref) : [];
    return { ref, status: wanted.status, remarks: [wanted.why, ...onVolumes] };
  }

  private async make(stored: StoredObject): Promise<Outcome> {
    const { plural, namespaced } = await this.provideKind(stored);
    const ref = namespaced ? stored.ref : { ...stored.ref, namespace: '' };
    const hasNewNamespace = namespaced && (await this.provideNamespace(stored));
    const release = stored.history.party.name;
    const body = markedBody(requireBody(stored), ref, release);
    const binding: Binding = isClaim(ref) ? await this.provideVolume(ref, body) : { remarks: [] };
    const path = resourcePath(body.apiVersion, plural, ref.namespace, ref.name);
    const volumeName = volumeOf(ref, body) ? undefined : binding.volume?.metadata.name;
    const addedSpec = volumeName ? { volumeName } : undefined;
    const creation = { path, body, addedSpec, dryRun: this.dryRun };
    if (!(await this.create(ref, creation, hasNewNamespace))) {
      return { ref, status: 'exists', remarks: [] };
    }
    this.noteKindDefinedBy(ref, body);
    const source = { release, revision: stored.revision.header.version };
    const remarks = [...(await this.finish(binding)), ...remarksOn(stored)];
    return { ref, status: 'recovered', source, remarks };
  }

  private async makeFromGrace(graced: Graced): Promise<Outcome> {
    const ref = claimRef(graced.grace);
    if (await this.isGone(namespaceRef(ref))) {
      throw new Obstacle(`its namespace ${ref.namespace} is gone; create that first`);
    }
    const creation = { ...claimFromGrace(graced), dryRun: this.dryRun };
    const binding = await bindVolume(this.context, ref, creation.body);
    if (!(await this.create(ref, creation, false))) return { ref, status: 'exists', remarks: [] };
    return { ref, status: 'recovered', remarks: await this.finish(binding) };
  }

  private async finish({ volume, remarks }: Binding): Promise<string[]> {
    if (this.dryRun) return remarks;
    return [...remarks, ...(await givePolicyBack(this.context.view.api, volume))];
  }

  private async create(ref: ObjectRef, creation: Creation, isInNew: boolean): Promise<boolean> {
    const hasNewKind = this.newKinds.has(qualifiedKind(ref));
    // The API server cannot try an object whose Namespace or CRD a dry run has not really made.
    if (this.dryRun && (isInNew || hasNewKind)) return true;
    for (let triesLeft = hasNewKind ? TRIES_AFTER_NEW_CRD : 0; ; triesLeft--) {
      try {
        return await createObject(this.context.view.api, creation);
      } catch (error) {
        if (!hasStatus(error, 404) || triesLeft === 0) throw error;
        await sleep(PAUSE);
      }
    }
  }

  private noteKindDefinedBy(ref: ObjectRef, body: Body): void {
    const kind = definedKind(ref, body);
    if (!kind) return;
    const { names, scope } = body.spec as { names: { plural: string }; scope: string };
    this.newKinds.set(kind, { plural: names.plural, namespaced: scope === 'Namespaced' });
  }

  /** Brings the kind's CRD back first, if that is gone and the same revision lists it. */
  private async provideKind({ ref, history, revision }: StoredObject): Promise<Place> {
    const { view, manifests } = this.context;
    const kind = qualifiedKind(ref);
    const served = this.newKinds.get(kind) ?? view.discovery.typeOf(ref);
    if (served) return served;
    const crd = (await manifests.objectsOf(history, revision))
      .filter((one) => isCrd(one.ref) && one.ref.name.endsWith(`.${ref.group}`))
      .find((one) => definedKind(one.ref, requireBody(one)) === kind);
    if (crd) await this.recover({ ref: crd.ref, stored: crd });
    const place = this.newKinds.get(kind);
    if (!place) throw new Obstacle(`the cluster does not serve ${kind}; install its CRD first`);
    return place;
  }

  /** The same for its Namespace. Returns whether this run has made that. */
  private async provideNamespace(inner: StoredObject): Promise<boolean> {
    const ref = namespaceRef(inner.ref);
    const known = this.outcomes.get(objectKey(ref));
    if (known) return known.status === 'recovered';
    if (!(await this.isGone(ref))) return false;
    const stored = await this.context.manifests.find(inner.history, ref);
    if (!stored) throw new Obstacle(`its namespace ${ref.name} is gone; create that first`);
    return (await this.recover({ ref, stored })).status === 'recovered';
  }

  /** A tenant may not read its own Namespace, which is then taken to exist. */
  private async isGone(ref: ObjectRef): Promise<boolean> {
    try {
      return !(await this.readLive(ref));
    } catch (error) {
      if (hasStatus(error, 403)) return false;
      throw error;
    }
  }

  private async provideVolume(claim: ObjectRef, body: Body): Promise<Binding> {
    const name = volumeOf(claim, body) ?? '';
    const volume = { group: '', kind: 'PersistentVolume', namespace: '', name };
    if (this.outcomes.get(objectKey(volume))?.status !== 'recovered') {
      return bindVolume(this.context, claim, body);
    }
    return { remarks: [`It gets the volume ${name}, which is recovered with it.`] };
  }
}

/** `report` hears of each object as soon as it is dealt with. */
export async function recover(
  view: ClusterView,
  decisions: StoredDecision[],
  request: RecoveryRequest,
  report: (outcome: Outcome) => void,
): Promise<void> {
  const manifests = new StoredManifests(view.api, view.ledger.scopes);
  const context = { view, manifests, decisions, request };
  const wanted = await selectWanted(context);
  if (request.volume !== undefined && !wanted.every(({ ref }) => isClaim(ref))) {
    throw new UserError('--volume is for a PersistentVolumeClaim');
  }
  const recovery = new Recovery(context, report);
  const containers = wanted.filter(({ ref }) => isContainer(ref));
  for (const one of new Set([...containers, ...wanted])) await recovery.recover(one);
}
