/** Lists what is inside a Namespace or CRD, because marks and annotations are in no inventory. */
import { hasStatus, type Api, type Query } from '../kube/api';
import { locateListed, type ResourceType } from '../kube/discovery';
import { listEach, listPages, pathOf } from '../kube/requests';
import type { MarkedObject, Survey } from '../model/marks';
import {
  apiVersionOf,
  isLeaseOrEvent,
  isNamespace,
  type KubeObject,
  needsSpec,
  qualifiedKind,
} from '../model/objects';
import type { Protection } from '../policy/protection';
import { messageOf } from '../util/errors';
import { memory, MIB } from '../util/memory';
import { mapParallel } from '../util/parallel';
import { withDeadline } from '../util/time';
import { withMarks } from './marks';

/** They hold data, so they are looked for even if the party lists none. */
const STATEFUL_KINDS = ['PersistentVolumeClaim'];
/** This bounds the memory of one request. The time of a webhook call would hardly list more. */
export const MAX_SURVEYED = 10_000;
/** Several surveys may run at once, so each asks before it takes in a page. */
const BYTES_PER_OBJECT = MIB / 32;
const PARALLEL_LISTS = 6;

export interface TypeFinder {
  /** Those of the kinds that the cluster serves. Both fail if they cannot tell in time. */
  typesOf(kinds: string[], deadline: number): Promise<ResourceType[]> | ResourceType[];
  allTypes(deadline: number): Promise<ResourceType[]> | ResourceType[];
}

interface CrdSpec {
  group: string;
  scope: string;
  names: { kind: string; plural: string };
  versions?: { name: string; served: boolean; storage: boolean }[];
}

/** The stored version needs no conversion webhook, which may have been uninstalled a moment ago. */
function typesDefinedBy(crd: KubeObject): ResourceType[] {
  const { spec } = crd as { spec?: CrdSpec };
  const served = spec?.versions?.filter((version) => version.served) ?? [];
  const version = served.find(({ storage }) => storage) ?? served[0];
  if (!spec || !version) return [];
  const { group, names, scope } = spec;
  const apiVersion = apiVersionOf({ group, version: version.name });
  const namespaced = scope === 'Namespaced';
  const { kind, plural } = names;
  return [{ apiVersion, group, kind, plural, namespaced, listable: true, names: [] }];
}

export class Surveyor {
  constructor(
    private readonly api: Api,
    private readonly finder: TypeFinder,
    private readonly protection: Pick<Protection, 'mayCover'>,
  ) {}

  /** In a Namespace it looks for `kinds`, each qualified by its group. It never fails. */
  async survey(container: MarkedObject, kinds: string[], deadline: number): Promise<Survey> {
    const survey: Survey = { objects: [], kinds: [], failure: undefined };
    const namespace = isNamespace(container.ref) ? container.ref.name : undefined;
    const ended = new AbortController();
    try {
      const types = namespace
        ? await this.namespacedTypes(kinds, deadline)
        : typesDefinedBy(container.object);
      const lists = mapParallel(types, PARALLEL_LISTS, (type) =>
        this.list(type, namespace, survey, ended.signal),
      );
      await withDeadline(lists, deadline);
    } catch (error) {
      survey.failure = `listing it failed (${messageOf(error)})`;
    }
    // A list that missed the deadline would go on holding a connection, or retrying.
    ended.abort();
    return survey;
  }

  private async namespacedTypes(kinds: string[], deadline: number): Promise<ResourceType[]> {
    const wanted = [...kinds, ...STATEFUL_KINDS, ...(await this.protectedKinds(deadline))];
    const types = await this.finder.typesOf([...new Set(wanted)], deadline);
    return types.filter((type) => type.namespaced && type.listable);
  }

  /** The policy names kinds by pattern, so it takes all that the cluster serves to find them. */
  private async protectedKinds(deadline: number): Promise<string[]> {
    const { mayCover } = this.protection;
    if (!mayCover) return [];
    const served = await this.finder.allTypes(deadline);
    return served.filter((type) => mayCover(type) && !isLeaseOrEvent(type)).map(qualifiedKind);
  }

  private async list(
    type: ResourceType,
    namespace: string | undefined,
    survey: Survey,
    signal: AbortSignal,
  ): Promise<void> {
    const path = pathOf(type, namespace);
    const metadataOnly = needsSpec(type) ? undefined : 'list';
    try {
      for await (const page of listPages(this.api, path, { metadataOnly, signal })) {
        if (!memory.hasRoomFor(page.items.length * BYTES_PER_OBJECT)) {
          throw new Error('the guard has too little memory left');
        }
        for (const object of page.items) {
          survey.objects.push(withMarks(locateListed(type, object).ref, object));
        }
        if (survey.objects.length > MAX_SURVEYED) throw new Error(`over ${MAX_SURVEYED} objects`);
      }
      survey.kinds.push(qualifiedKind(type));
    } catch (error) {
      // Without the right to list a kind, or with its CRD gone, the ledger alone speaks for it.
      if (!hasStatus(error, 403, 404)) throw error;
    }
  }
}

/** The metadata of each object of a kind. With no namespace, that is all over the cluster. */
export async function* listMarked(
  api: Api,
  type: ResourceType,
  namespace: string | undefined,
  query?: Query,
): AsyncGenerator<MarkedObject> {
  const objects = listEach(api, pathOf(type, namespace), { query, metadataOnly: 'list' });
  for await (const object of objects) yield withMarks(locateListed(type, object).ref, object);
}
