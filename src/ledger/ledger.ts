import {
  definedKind,
  isNamespace,
  type KubeObject,
  type ObjectRef,
  qualifiedKind,
} from '../model/objects';
import type { TrackerId } from '../sources/tracking';
import type { Claims, Contained } from '../model/claims';
import { ownerOf, type ReleaseId, splitReleaseId } from '../sources/helm/marks';
import type { Policy } from '../policy/policy';
import type { History } from '../sources/helm/history';
import { RecordStore } from '../sources/helm/releases';
import {
  type Clock,
  droppersIn,
  hasUnannouncedHook,
  holds,
  isLive,
  type Listing,
} from '../sources/helm/inventory';
import type { Surrender } from '../webhook/notebook';

/** A manifest files these under the release's namespace, but they are not in it. */
const CLUSTER_SCOPED = new Set([
  'Namespace',
  'Node',
  'PersistentVolume',
  'ClusterRole.rbac.authorization.k8s.io',
  'ClusterRoleBinding.rbac.authorization.k8s.io',
  'CustomResourceDefinition.apiextensions.k8s.io',
  'APIService.apiregistration.k8s.io',
  'MutatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingWebhookConfiguration.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io',
  'StorageClass.storage.k8s.io',
  'CSIDriver.storage.k8s.io',
  'PriorityClass.scheduling.k8s.io',
  'IngressClass.networking.k8s.io',
  'RuntimeClass.node.k8s.io',
  'FlowSchema.flowcontrol.apiserver.k8s.io',
  'PriorityLevelConfiguration.flowcontrol.apiserver.k8s.io',
]);

/** The listed object's identity, as far as it can be known without asking the cluster. */
export function likelyRef({ group, kind, namespace, name }: ObjectRef): ObjectRef {
  return {
    group,
    kind,
    namespace: CLUSTER_SCOPED.has(qualifiedKind({ group, kind })) ? '' : namespace,
    name,
  };
}

function historiesOf(listings: Listing[]): Set<History> {
  return new Set(listings.map((listing) => listing.revision.history));
}

/** Answers who holds and who is dropping an object. It does no I/O; a feed keeps it current. */
export class Ledger {
  /** By object UID. */
  surrenders = new Map<string, Surrender>();

  constructor(
    readonly policy: Pick<Policy, 'staleAfter' | 'trustedNamespaces'>,
    readonly records = new RecordStore(),
  ) {}

  clock(now: number): Clock {
    return { now, staleAfter: this.policy.staleAfter };
  }

  claims(ref: ObjectRef, object: KubeObject, now: number): Claims {
    const clock = this.clock(now);
    const owner = ownerOf(object.metadata);
    const listings = this.records.objects.find(ref);
    const hooks = this.records.hooks.find(ref);
    const claims: Claims = {
      holders: [],
      droppers: [],
      unannouncedHooks: [],
      surrenderedBy: this.surrenders.get(object.metadata.uid ?? '')?.release,
      contained: this.contained(ref, object, clock),
    };
    for (const history of historiesOf(hooks.length ? [...listings, ...hooks] : listings)) {
      const { release } = history;
      // An untrusted record still tells who is deleting: ignoring that would let its release delete anything.
      claims.droppers.push(...droppersIn(history, listings, hooks, clock));
      if (!this.reaches(history, ref.namespace, owner)) continue;
      if (holds(history, listings, release === owner, clock) && !claims.holders.includes(release))
        claims.holders.push(release);
      if (hasUnannouncedHook(history, hooks)) claims.unannouncedHooks.push(release);
    }
    claims.holders.sort();
    claims.unannouncedHooks.sort();
    return claims;
  }

  /** The holders of an object whose marks are not at hand. `assumeMarks` counts releases that need them to hold it. */
  holdersAmong(
    listings: Listing[],
    namespace: string,
    assumeMarks: boolean,
    clock: Clock,
  ): ReleaseId[] {
    const holding = [...historiesOf(listings)].filter(
      (history) => this.reaches(history, namespace) && holds(history, listings, assumeMarks, clock),
    );
    return [...new Set(holding.map((history) => history.release))].sort();
  }

  historyOf(release: ReleaseId): History | undefined {
    return this.records
      .named(splitReleaseId(release).name)
      .find((history) => history.release === release);
  }

  /** The GitOps tracking marks that charts, or one release's chart, put on the object themselves. */
  trackersFromCharts(ref: ObjectRef, release?: ReleaseId): TrackerId[] {
    return this.records.objects
      .find(ref)
      .flatMap(
        ({ revision, listed }) =>
          ((release ?? revision.history.release) === revision.history.release && listed.trackers) ||
          [],
      );
  }

  private reaches(history: History, namespace: string, owner?: ReleaseId): boolean {
    return (
      history.storageNamespace === namespace ||
      history.release === owner ||
      this.policy.trustedNamespaces(history.storageNamespace)
    );
  }

  private contained(ref: ObjectRef, object: KubeObject, clock: Clock): Contained[] {
    const kind = definedKind(ref, object);
    if (kind !== undefined) return this.heldAmong(this.records.objects.ofKind(kind), clock);
    if (!isNamespace(ref)) return [];
    const contained = this.heldAmong(this.records.objects.inNamespace(ref.name), clock);
    for (const history of this.records.histories.values()) {
      if (history.storageNamespace === ref.name && isLive(history, clock))
        contained.push({ release: history.release, object: undefined });
    }
    return contained;
  }

  private heldAmong(listingsByObject: Iterable<Listing[]>, clock: Clock): Contained[] {
    const contained: Contained[] = [];
    for (const listings of listingsByObject) {
      const inside = listings[0] && likelyRef(listings[0].listed);
      if (!inside?.namespace) continue;
      for (const release of this.holdersAmong(listings, inside.namespace, true, clock))
        contained.push({ release, object: inside });
    }
    return contained;
  }
}
