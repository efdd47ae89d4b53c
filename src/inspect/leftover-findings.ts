/** Advises on objects that no release holds, and never to delete what was kept on purpose. */
import { hasStatus } from '../kube/api';
import type { ResourceType } from '../kube/discovery';
import type { Finding } from '../model/finding';
import type { MarkedObject } from '../model/marks';
import {
  describeObject,
  isContainer,
  isCrd,
  isNamespace,
  kubectlTarget,
  type ObjectRef,
} from '../model/objects';
import { describeParty, namespaceOfRelease, type PartyName } from '../model/party';
import { UnreadableError } from '../sources/helm/formats/limits';
import { bodyOf, StoredManifests } from '../sources/helm/stored-manifests';
import { isKeptOnPurpose } from '../sources/keep-marks';
import { UserError } from '../util/errors';
import { summarise } from '../util/text';
import type { ClusterView } from './cluster-view';
import { IMAGINARY_USER } from './simulator';

interface Leftover {
  ref: ObjectRef;
  owner: PartyName;
}

/** What a scan has listed whole. */
export interface Sight {
  /** Undefined for every namespace. */
  namespace: string | undefined;
  hasGaps: boolean;
}

function append<Value>(lists: Map<string, Value[]>, key: string, value: Value): void {
  const list = lists.get(key) ?? [];
  list.push(value);
  lists.set(key, list);
}

function crdNameOf({ plural, group }: ResourceType): string {
  return `${plural}.${group}`;
}

function hasSeenInside(container: ObjectRef, { namespace, hasGaps }: Sight): boolean {
  if (hasGaps) return false;
  return !namespace || (isNamespace(container) && container.name === namespace);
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
  noteObject(type: ResourceType, { ref, object, marks }: MarkedObject): void {
    const isHeld = marks.isState || this.view.ledger.itemsFor(ref).some((item) => item.hold);
    if (isHeld || isKeptOnPurpose(object.metadata) || this.isProtected(ref, marks.owner)) {
      this.noteWanted(type, ref);
    }
    const crd = crdNameOf(type);
    this.homesByCrd.set(crd, (this.homesByCrd.get(crd) ?? new Set<string>()).add(ref.namespace));
  }

  add({ ref, object }: MarkedObject, owner: PartyName): void {
    if (!isKeptOnPurpose(object.metadata)) this.leftovers.push({ ref, owner });
  }

  /** Call this after the last object. */
  async findings(sight: Sight): Promise<Finding[]> {
    const unwanted: Leftover[] = [];
    for (const leftover of this.leftovers) {
      const type = this.view.discovery.typeOf(leftover.ref);
      if (!(await this.isKeptByManifest(leftover))) unwanted.push(leftover);
      else if (type) this.noteWanted(type, leftover.ref);
    }
    return unwanted.map(({ ref, owner }) => {
      const marked = `${describeObject(ref)} is marked for ${describeParty(owner)}`;
      const message = `${marked}, but no release holds it`;
      const fix = this.fixFor({ ref, owner }, sight);
      return { type: 'leftover', object: ref, releases: [owner], message, fix };
    });
  }

  private noteWanted(type: ResourceType, ref: ObjectRef): void {
    append(this.wantedByNamespace, ref.namespace, ref);
    append(this.wantedByCrd, crdNameOf(type), ref);
  }

  /** As for the rules, a cluster-scoped object is in its release's and its instances' namespaces. */
  private isProtected(ref: ObjectRef, owner: PartyName | undefined): boolean {
    const homes = [ref.namespace];
    if (!ref.namespace && !isNamespace(ref) && owner) homes.push(namespaceOfRelease(owner) ?? '');
    if (isCrd(ref)) homes.push(...(this.homesByCrd.get(ref.name) ?? []));
    const occasions = homes.map((namespace) => ({ ref: { ...ref, namespace }, user: IMAGINARY_USER }));
    return occasions.some((occasion) => this.view.policy.protect(occasion) === 'keep');
  }

  /** An uninstall goes by the manifest's `resource-policy`, whatever the live object says. */
  private async isKeptByManifest({ ref, owner }: Leftover): Promise<boolean> {
    const histories = this.view.releases.all().filter(({ party }) => party.name === owner);
    try {
      for (const history of histories) {
        const stored = await this.manifests.find(history, ref);
        if (stored && isKeptOnPurpose(bodyOf(stored)?.metadata ?? {})) return true;
      }
    } catch (error) {
      // A record that is damaged, or has just been removed, says nothing either way.
      const isUnreadable = error instanceof UserError || error instanceof UnreadableError;
      if (!isUnreadable && !hasStatus(error, 403, 404)) throw error;
    }
    return false;
  }

  private fixFor({ ref, owner }: Leftover, sight: Sight): string {
    const show = `kubectl get ${kubectlTarget(ref)}`;
    const remove = `kubectl delete ${kubectlTarget(ref)}`;
    const adopt = 'list it in a chart to adopt it';
    if (this.isProtected(ref, owner)) return `${show}  # the policy keeps it; ${adopt}`;
    if (!isContainer(ref)) {
      return `${remove}  # unless its data is needed, or that release is about to adopt it`;
    }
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
