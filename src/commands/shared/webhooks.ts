/** Builds the webhook configurations from the file that the chart builds them from. */
import yaml from 'js-yaml';
import controlPlane from '../../../deploy/chart/files/control-plane.json';
import template from '../../../deploy/chart/files/webhooks.yaml';
import { GUARD, GUARD_NAMESPACE, OWN_LABELS } from '../../model/names';
import {
  WEBHOOK_API,
  type Webhook,
  type WebhookConfiguration,
  WEBHOOK_KINDS,
  type WebhookKind,
} from '../../kube/webhook-configuration';
import type { Policy } from '../../policy/policy';

export const HOOK_NAMES: string[] = template.match(/(?<=name: )\w+\.release-guard\.io/g) ?? [];

/** The namespaces that `fillTemplate`, or the chart, wrote into a hook's `not-exempt` condition. */
export function exemptNamespacesOf({ matchConditions = [] }: Webhook): string[] {
  const condition = matchConditions.find(({ name }) => name === 'not-exempt');
  const list = / in \[([^[\]]*)\]\)$/.exec(condition?.expression ?? '')?.[1];
  return list?.match(/[a-z0-9-]+/g) ?? [];
}

export interface Endpoint {
  /** The URL has no path, since each hook adds its own. */
  url: string;
  caBundle: string;
}

/** The template gives each hook a path in place of an address. */
type TemplateHook = Webhook & { path: string };

/** Fills in the same placeholders as the chart's `release-guard.webhooks` template. */
function fillTemplate(policy: Policy, namespace: string): Record<WebhookKind, TemplateHook[]> {
  const values: Record<string, string> = {
    namespace,
    release: GUARD,
    mode: policy.mode,
    modes: JSON.stringify(Object.fromEntries(policy.namespaceModes)),
    controlPlaneUsers: JSON.stringify(controlPlane.users),
    exemptUsers: JSON.stringify(policy.exempt.users),
    exemptGroups: JSON.stringify([...controlPlane.groups, ...policy.exempt.groups]),
    exemptNamespaces: JSON.stringify(policy.exempt.namespaces),
  };
  const filled = template.replace(
    /\$\{(\w+)\}/g,
    (placeholder, name: string) => values[name] ?? placeholder,
  );
  return yaml.load(filled) as Record<WebhookKind, TemplateHook[]>;
}

function withAddress({ path, ...hook }: TemplateHook, endpoint: Endpoint): Webhook {
  const url = endpoint.url + path;
  const caBundle = Buffer.from(endpoint.caBundle).toString('base64');
  return { ...hook, clientConfig: { url, caBundle } };
}

export function webhookConfigurations(
  policy: Policy,
  namespace: string,
  endpoint: Endpoint,
): Record<WebhookKind, WebhookConfiguration> {
  const hooks = fillTemplate(policy, namespace);
  const configuration = (kind: WebhookKind): WebhookConfiguration => ({
    apiVersion: WEBHOOK_API,
    kind: WEBHOOK_KINDS[kind],
    metadata: { name: GUARD, labels: OWN_LABELS, annotations: { [GUARD_NAMESPACE]: namespace } },
    webhooks: hooks[kind].map((hook) => withAddress(hook, endpoint)),
  });
  return { validating: configuration('validating'), mutating: configuration('mutating') };
}
