import { GUARD } from '../model/names';
import type { KubeObject } from '../model/objects';
import type { Api } from './api';
import { getIfExists, resourcePath } from './requests';

export const WEBHOOK_API = 'admissionregistration.k8s.io/v1';
export const WEBHOOK_KINDS = {
  validating: 'ValidatingWebhookConfiguration',
  mutating: 'MutatingWebhookConfiguration',
};
export type WebhookKind = keyof typeof WEBHOOK_KINDS;
export const BOTH_WEBHOOK_KINDS: WebhookKind[] = ['validating', 'mutating'];

const NARROW_HOOKS = ['stamp', 'grace', 'claims', 'volumes'].map((name) => `${name}.${GUARD}.io`);

/** The others are only for Helm's records, or for claims and volumes. */
export function isForEveryKind({ name }: Webhook): boolean {
  return !NARROW_HOOKS.includes(name);
}

export interface WebhookRule {
  operations: string[];
  apiGroups: string[];
  resources: string[];
  scope?: 'Cluster' | 'Namespaced' | '*';
}

export interface LabelRequirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: LabelRequirement[];
}

export interface Webhook {
  name: string;
  clientConfig: {
    url?: string;
    service?: { name: string; namespace: string; path?: string; port?: number };
    caBundle?: string;
  };
  rules?: WebhookRule[];
  failurePolicy?: 'Fail' | 'Ignore';
  namespaceSelector?: LabelSelector;
  objectSelector?: LabelSelector;
  matchConditions?: { name: string; expression: string }[];
}

export interface WebhookConfiguration extends KubeObject {
  webhooks?: Webhook[];
}

export function webhookCollection(kind: WebhookKind): string {
  return resourcePath(WEBHOOK_API, `${kind}webhookconfigurations`);
}

export function webhookPath(kind: WebhookKind): string {
  return `${webhookCollection(kind)}/${GUARD}`;
}

export function readConfiguration(
  api: Api,
  kind: WebhookKind,
): Promise<WebhookConfiguration | undefined> {
  return getIfExists(api, webhookPath(kind));
}
