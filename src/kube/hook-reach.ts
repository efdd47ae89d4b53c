/**
 * Tells what the API server sends to a hook, by its rules and its namespace selector. Chart values
 * can narrow both, and some platforms add a selector of their own.
 */
import type { KubeObject } from '../model/objects';
import type { Api } from './api';
import type { ResourceType } from './discovery';
import { getIfExists, resourcePath } from './requests';
import type { LabelRequirement, Webhook, WebhookRule } from './webhook-configuration';

type Resource = Pick<ResourceType, 'group' | 'plural' | 'namespaced'>;

export interface Target {
  type: Resource;
  /** The object's namespace, or a Namespace's own name. Empty for other cluster-scoped objects. */
  namespace: string;
}

/** As kubectl takes it: `configmaps`, or `deployments.apps`. */
export function resourceName({ plural, group }: Resource): string {
  return group ? `${plural}.${group}` : plural;
}

function covers(rule: WebhookRule, { group, plural, namespaced }: Resource): boolean {
  const { apiGroups, resources, scope = '*' } = rule;
  const hasGroup = apiGroups.includes('*') || apiGroups.includes(group);
  const hasResource = ['*', '*/*', plural].some((spelling) => resources.includes(spelling));
  const hasScope = scope === '*' || (scope === 'Namespaced') === namespaced;
  return hasGroup && hasResource && hasScope;
}

export function reachesResource({ rules = [] }: Webhook, resource: Resource): boolean {
  return rules.some((rule) => covers(rule, resource));
}

function requirementsOf({ namespaceSelector = {} }: Webhook): LabelRequirement[] {
  const { matchLabels = {}, matchExpressions = [] } = namespaceSelector;
  const equalities = Object.entries(matchLabels).map(([key, value]): LabelRequirement => ({
    key,
    operator: 'In',
    values: [value],
  }));
  return [...equalities, ...matchExpressions];
}

function meets(labels: Record<string, string>, requirement: LabelRequirement): boolean {
  const { key, operator, values = [] } = requirement;
  const exists = Object.hasOwn(labels, key);
  const isListed = values.some((value) => value === labels[key]);
  return { In: isListed, NotIn: !isListed, Exists: exists, DoesNotExist: !exists }[operator];
}

function selectsNamespaces(hook: Webhook): boolean {
  return requirementsOf(hook).length > 0;
}

export function reachesNamespace(hook: Webhook, { metadata }: KubeObject): boolean {
  return requirementsOf(hook).every((requirement) => meets(metadata.labels ?? {}, requirement));
}

/** Whether it hears of every kind in every namespace, also of those that come later. */
export function reachesEverything(hook: Webhook): boolean {
  const anyKinds = [true, false].map((namespaced) => ({ group: '*', plural: '*', namespaced }));
  return !selectsNamespaces(hook) && anyKinds.every((kind) => reachesResource(hook, kind));
}

/** Why one of these hooks would not hear of such an object. Undefined if all of them would. */
export async function whyLeftOut(
  api: Api,
  hooks: Webhook[],
  { type, namespace }: Target,
): Promise<string | undefined> {
  if (!hooks.every((hook) => reachesResource(hook, type))) {
    return `the guard's hooks leave out ${resourceName(type)}`;
  }
  if (!namespace || !hooks.some(selectsNamespaces)) return undefined;
  const path = resourcePath('v1', 'namespaces', undefined, namespace);
  const live = await getIfExists(api, path, { metadataOnly: 'object' });
  if (!live || hooks.every((hook) => reachesNamespace(hook, live))) return undefined;
  return `the guard's hooks leave out the namespace ${namespace}`;
}
