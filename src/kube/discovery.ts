import {
  groupOf,
  groupOfKind,
  isLeaseOrEvent,
  qualifiedKind,
  type KubeObject,
  type ObjectRef,
} from '../model/objects';
import { UserError } from '../util/errors';
import { mapParallel } from '../util/parallel';
import { didYouMean, summarise } from '../util/text';
import { type Api, ApiError } from './api';
import { listAll, pathOf } from './requests';

export interface ResourceType {
  apiVersion: string;
  group: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  listable: boolean;
  /** All that kubectl would accept for it, in lower case. */
  names: string[];
}

interface ApiGroup {
  versions: { groupVersion: string }[];
  preferredVersion: { groupVersion: string };
}

interface ApiResource {
  name: string;
  singularName: string;
  kind: string;
  namespaced: boolean;
  verbs: string[];
  shortNames?: string[];
}

export interface DiscoveryOptions {
  /** Ask about these API groups alone. */
  groups?: string[];
}

const PARALLEL_REQUESTS = 8;
/** `NAME`, `NAME.GROUP` or `NAME.VERSION.GROUP`. It captures the name and the group. */
const TYPE_ARGUMENT = /^([^.]*)(?:\.(?:v\d\w*\.)?(.*))?$/;

/** Each group's preferred version comes before its others. */
async function servedVersions(api: Api, { groups }: DiscoveryOptions): Promise<string[]> {
  const answer = await api.call<{ groups: ApiGroup[] }>('GET', '/apis');
  const versions = answer.groups.flatMap((group) => [group.preferredVersion, ...group.versions]);
  const all = new Set(['v1', ...versions.map((version) => version.groupVersion)]);
  if (!groups) return [...all];
  return [...all].filter((apiVersion) => groups.includes(groupOf(apiVersion)));
}

function typeFrom(apiVersion: string, resource: ApiResource): ResourceType {
  const { name, singularName, kind, namespaced, verbs, shortNames = [] } = resource;
  return {
    apiVersion,
    group: groupOf(apiVersion),
    kind,
    plural: name,
    namespaced,
    listable: verbs.includes('list') && verbs.includes('delete'),
    names: [name, singularName, kind.toLowerCase(), ...shortNames],
  };
}

async function typesIn(api: Api, apiVersion: string): Promise<ResourceType[]> {
  const path = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const { resources } = await api.call<{ resources: ApiResource[] }>('GET', path);
  const withoutSubresources = resources.filter(({ name }) => !name.includes('/'));
  return withoutSubresources.map((resource) => typeFrom(apiVersion, resource));
}

function requireAnswers(unavailable: string[]): void {
  if (unavailable.length === 0) return;
  throw new ApiError(503, `the API ${summarise(unavailable)} is not answering`);
}

/** What the cluster serves. */
export class Discovery {
  /** One version of each kind, the preferred if it has one. */
  readonly types = new Map<string, ResourceType>();
  private readonly served = new Set<string>();

  constructor(
    all: ResourceType[],
    /** API versions whose server did not answer, as when an aggregated one is down. */
    readonly unavailable: string[],
  ) {
    for (const type of all) {
      this.served.add(`${type.apiVersion}/${type.kind}`);
      if (!this.types.has(qualifiedKind(type))) this.types.set(qualifiedKind(type), type);
    }
  }

  static async load(api: Api, options: DiscoveryOptions = {}): Promise<Discovery> {
    const unavailable: string[] = [];
    const versions = await servedVersions(api, options);
    const types = await mapParallel(versions, PARALLEL_REQUESTS, async (apiVersion) => {
      try {
        return await typesIn(api, apiVersion);
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        // A CRD that went between the two requests is not served, and no fault.
        if (error.status !== 404) unavailable.push(apiVersion);
        return [];
      }
    });
    return new Discovery(types.flat(), unavailable);
  }

  /** Whether the cluster certainly does not serve the kind at this version. */
  isRetired(apiVersion: string, kind: string): boolean {
    return !this.served.has(`${apiVersion}/${kind}`) && !this.unavailable.includes(apiVersion);
  }

  typeOf(ref: Pick<ObjectRef, 'group' | 'kind'>): ResourceType | undefined {
    return this.types.get(qualifiedKind(ref));
  }

  /**
   * Those of the kinds that the cluster serves, each qualified by its group. It fails for a kind
   * whose group did not answer: to take that for absent would hide its objects.
   */
  typesOf(kinds: string[]): ResourceType[] {
    const unknownGroups = kinds.filter((kind) => !this.types.has(kind)).map(groupOfKind);
    requireAnswers(this.unavailable.filter((version) => unknownGroups.includes(groupOf(version))));
    return kinds.flatMap((kind) => this.types.get(kind) ?? []);
  }

  /** The kinds whose objects can be listed, and hold something that lasts. */
  lastingTypes(): ResourceType[] {
    return [...this.types.values()].filter((type) => type.listable && !isLeaseOrEvent(type));
  }

  /** It fails if any group did not answer. */
  allTypes(): ResourceType[] {
    requireAnswers(this.unavailable);
    return [...this.types.values()];
  }

  /** Undefined if the cluster does not serve its kind. */
  locate(listed: ObjectRef): LocatedRef | undefined {
    const type = this.typeOf(listed);
    return type && locate(type, listed.namespace, listed.name);
  }

  /** A type as users write it: `cm`, `Deployment`, `deployments.apps` or `deployments.v1.apps`. */
  find(text: string): ResourceType | undefined {
    const [, name = '', group] = TYPE_ARGUMENT.exec(text.toLowerCase()) ?? [];
    return [...this.types.values()].find(
      (type) => type.names.includes(name) && (group === undefined || type.group === group),
    );
  }

  /** `KIND/NAME`, as a user writes it. */
  resolve(argument: string, namespace: string): LocatedRef {
    const [, kind, name] = /^([^/]+)\/([^/]+)$/.exec(argument) ?? [];
    if (!kind || !name) {
      throw new UserError(`"${argument}" must be KIND/NAME, such as configmap/settings`);
    }
    return locate(this.require(kind), namespace, name);
  }

  /** As `find`, but an unknown type is the user's mistake. */
  require(text: string): ResourceType {
    const type = this.find(text);
    if (type) return type;
    const knownKinds = [...this.types.values()].map((known) => known.kind);
    const silent = summarise(this.unavailable);
    const hint = didYouMean(text, knownKinds) + (silent && ` The API ${silent} is not answering.`);
    throw new UserError(`the cluster has no kind "${text}".${hint}`);
  }
}

/** An identity that the cluster has confirmed the scope of, and where to get the object. */
export interface LocatedRef {
  ref: ObjectRef;
  type: ResourceType;
  path: string;
}

export function locate(type: ResourceType, namespace: string, name: string): LocatedRef {
  const ref = {
    group: type.group,
    kind: type.kind,
    namespace: type.namespaced ? namespace : '',
    name,
  };
  return { ref, type, path: pathOf(type, ref.namespace, name) };
}

/** An object that a list of this type has returned. */
export function locateListed(type: ResourceType, { metadata }: KubeObject): LocatedRef {
  return locate(type, metadata.namespace ?? '', metadata.name ?? '');
}

/** The objects of a kind that a label selector chooses. */
export async function locateMatching(
  api: Api,
  type: ResourceType,
  namespace: string,
  labelSelector: string | undefined,
): Promise<LocatedRef[]> {
  const path = pathOf(type, type.namespaced ? namespace : '');
  const objects = await listAll(api, path, { query: { labelSelector }, metadataOnly: 'list' });
  return objects.map((object) => locateListed(type, object));
}
