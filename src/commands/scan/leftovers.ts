/** Advises on objects that no release holds, and never to delete what was kept on purpose. */
import type { ResourceType } from '../../kube/discovery';
import type { Finding } from '../../model/finding';
import type { MarkedObject } from '../../model/marks';
import {
  describeObject,
  isContainer,
  isCrd,
  isNamespace,
  kubectlTarget,
  type ObjectRef,
} from '../../model/objects';
import { describeRelease, namespaceOfRelease, type PartyName } from '../../model/party';
import { isStatefulType } from '../../policy/protection';
import { UnreadableError } from '../../sources/helm/format/limits';
import { helmCommand, newRelease } from '../../sources/helm/tool';
import { isKeptOnPurpose } from '../../sources/marks';
import { addToGroup } from '../../util/groups';
import { summarise } from '../../util/text';
import type { ClusterView } from '../shared/cluster-view';
import { bodyOf, StoredManifests, type StoredObject } from '../shared/helm/stored-manifests';
import { wasTransferred } from '../shared/transferred';

interface Leftover {
  ref: ObjectRef;
  owner: PartyName;
  /** It waits for its new release. */
  isTransferred: boolean;
}

/** What a scan has listed whole. */
export interface Sight {
  /** Undefined for every namespace. */
  namespace: string | undefined;
  hasGaps: boolean;
}

function crdNameOf({ plural, group }: ResourceType): string {
  return `${plural}.${group}`;
}

function hasSeenInside(container: ObjectRef, { namespace, hasGaps }: Sight): boolean {
  if (hasGaps) return false;
  return !namespace || (isNamespace(container) && container.name === namespace);
}

function saysKeep(stored: StoredObject): boolean {
  try {
    return isKeptOnPurpose(bodyOf(stored)?.metadata ?? {});
  } catch (error) {
    if (error instanceof UnreadableError) return false;
    throw error;
  }
}

export class Leftovers {
  private readonly leftovers: Leftover[] = [];
  /** What is kept or held, by the name of the Namespace, and of the CRD, that it would go with. */
  private readonly wantedByNamespace = new Map<string, ObjectRef[]>();
  private readonly wantedByCrd = new Map<string, ObjectRef[]>();
  /** The namespaces in which each CRD has instances. */
  private readonly homesByCrd = new Map<string, Set<string>>();
  private readonly manifests: StoredManifests;

  constructor(private readonly view: ClusterView) {
    this.manifests = new StoredManifests(view.api, view.ledger.scopes);
  }

  /** Call this for every object, since any may be inside a leftover. */
  noteObject(type: ResourceType, target: MarkedObject): void {
    const { ref, object, marks } = target;
    const isHeld = marks.isRecord || this.view.ledger.itemsFor(ref).some((item) => item.hold);
    const isKept = isKeptOnPurpose(object.metadata) || wasTransferred(target);
    if (isHeld || isKept || this.isProtected(ref, marks.owner)) this.noteWanted(type, ref);
    const crd = crdNameOf(type);
    this.homesByCrd.set(crd, (this.homesByCrd.get(crd) ?? new Set<string>()).add(ref.namespace));
  }

  add(target: MarkedObject, owner: PartyName): void {
    if (isKeptOnPurpose(target.object.metadata)) return;
    this.leftovers.push({ ref: target.ref, owner, isTransferred: wasTransferred(target) });
  }

  /** Call this after the last object. */
  async findings(sight: Sight): Promise<Finding[]> {
    const unwanted: Leftover[] = [];
    for (const leftover of this.leftovers) {
      const type = this.view.discovery.typeOf(leftover.ref);
      if (!(await this.isKeptByManifest(leftover))) unwanted.push(leftover);
      else if (type) this.noteWanted(type, leftover.ref);
    }
    return unwanted.map((leftover) => {
      const { ref, owner } = leftover;
      const marked = `${describeObject(ref)} is marked for ${describeRelease(owner)}`;
      const message = `${marked}, but no release holds it`;
      const fix = this.fixFor(leftover, sight);
      return { type: 'leftover', object: ref, releases: [owner], message, fix };
    });
  }

  private noteWanted(type: ResourceType, ref: ObjectRef): void {
    addToGroup(this.wantedByNamespace, ref.namespace, ref);
    addToGroup(this.wantedByCrd, crdNameOf(type), ref);
  }

  /** As in the rules, a cluster-scoped object is in its release's and instances' namespaces. */
  private isProtected(ref: ObjectRef, owner: PartyName | undefined): boolean {
    const homes = [ref.namespace];
    if (!ref.namespace && !isNamespace(ref) && owner) homes.push(namespaceOfRelease(owner) ?? '');
    if (isCrd(ref)) homes.push(...(this.homesByCrd.get(ref.name) ?? []));
    return homes.some((namespace) => this.view.policy.protect.mayKeep({ ...ref, namespace }));
  }

  /** An uninstall goes by the manifest's `resource-policy`, whatever the live object says. */
  private async isKeptByManifest({ ref, owner }: Leftover): Promise<boolean> {
    const histories = this.view.releases.all().filter(({ party }) => party.name === owner);
    for (const history of histories) {
      const stored = await this.manifests.findIfReadable(history, ref);
      if (stored && saysKeep(stored)) return true;
    }
    return false;
  }

  private fixFor({ ref, owner, isTransferred }: Leftover, sight: Sight): string {
    if (isTransferred) {
      const release = this.view.ledger.partiesNamed(owner)[0] ?? newRelease(owner);
      const install = helmCommand(release, 'upgrade', 'CHART', '--install');
      return `${install}  # a chart that lists it, to finish the transfer`;
    }
    const show = `kubectl get ${kubectlTarget(ref)}`;
    const remove = `kubectl delete ${kubectlTarget(ref)}`;
    const adopt = 'list it in a chart to adopt it';
    if (this.isProtected(ref, owner)) return `${show}  # the policy keeps it; ${adopt}`;
    if (!isStatefulType(ref)) {
      return `${remove}  # unless its data is needed, or that release is about to adopt it`;
    }
    // The policy that kept it may have changed since, or be one that this user may not read.
    if (!isContainer(ref)) return `${show}  # it may have been kept for its data; ${adopt}`;
    const inside = (isCrd(ref) ? this.wantedByCrd : this.wantedByNamespace).get(ref.name);
    if (inside) {
      const names = summarise([...new Set(inside.map(describeObject))].sort());
      return `${show}  # what is kept or held would go with it: ${names}; ${adopt}`;
    }
    return hasSeenInside(ref, sight)
      ? `${remove}  # its contents go with it, so only if none of them is needed`
      : 'release-guard scan -A  # only a whole scan shows whether kept objects would go with it';
  }
}
