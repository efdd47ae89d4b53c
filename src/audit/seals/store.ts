/** Where the register and its keys are kept. Like the trail, they outlast an uninstall. */
import { createPrivateKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import * as v from 'valibot';
import type { Api } from '../../kube/api';
import { readOrCreateSecret } from '../../kube/own-object';
import { apply, getIfExists, listAll, mergePatch, resourcePath } from '../../kube/requests';
import { OWN_LABELS, SEAL_NAME, SIGNATURE } from '../../model/names';
import { creationTime, type KubeObject, type ObjectMeta } from '../../model/objects';
import { API_VERSION } from '../stored-decision';
import { type Head, HEAD, type Page, PAGE } from './register';
import { isSignedBy } from './signing';

export const PAGE_PLURAL = 'guardseals';
export const HEAD_NAME = 'head';
const PRIVATE_KEY = 'private-key.pem';
const PUBLIC_KEY = 'public-key.pem';

/** Anyone may have written it, so its `spec` can be anything. */
export interface PageResource {
  metadata: ObjectMeta;
  spec?: unknown;
}

export function pagesPath(namespace: string, name?: string): string {
  return resourcePath(API_VERSION, PAGE_PLURAL, namespace, name);
}

/** Replicas may turn one page with different lines on it, and only one of those joins the chain. */
export function nameOfPage(number: number, digest: string): string {
  return `page-${number}-${Buffer.from(digest, 'base64url').toString('hex', 0, 8)}`;
}

export function pageResource(metadata: ObjectMeta, spec: Page): object {
  const labelled = { ...metadata, labels: OWN_LABELS };
  return { apiVersion: API_VERSION, kind: 'GuardSeal', metadata: labelled, spec };
}

/** Undefined unless it is as the holder of this key signed it. */
export function headIn(resource: PageResource | undefined, key: KeyObject): Head | undefined {
  const head = resource?.spec;
  if (!v.is(HEAD, head)) return undefined;
  return isSignedBy(key, head, resource?.metadata.annotations?.[SIGNATURE]) ? head : undefined;
}

export function pagesIn(resources: PageResource[]): Page[] {
  return resources.map(({ spec }) => spec).filter((spec) => v.is(PAGE, spec));
}

export function listPageResources(api: Api, namespace: string): Promise<PageResource[]> {
  return listAll(api, pagesPath(namespace));
}

/** As the head says, whoever signed it. */
export async function readEvicted(api: Api, namespace: string): Promise<Head['evicted']> {
  const head = (await getIfExists<PageResource>(api, pagesPath(namespace, HEAD_NAME)))?.spec;
  return v.is(HEAD, head) ? head.evicted : [];
}

export interface SigningKey {
  key: KeyObject;
  /** When it was made, by the API server's clock. */
  since: number;
}

/** Undefined if it is missing or damaged. */
function keyIn({ data }: KubeObject): KeyObject | undefined {
  try {
    return createPrivateKey(Buffer.from(data?.[PRIVATE_KEY] ?? '', 'base64'));
  } catch {
    return undefined;
  }
}

/** If the Secret has lost its key, the `known` one goes back in. Of several replicas, one wins. */
export async function settleKey(
  api: Api,
  namespace: string,
  known?: KeyObject,
): Promise<SigningKey> {
  const { path, secret } = await readOrCreateSecret(api, namespace, SEAL_NAME);
  const { resourceVersion } = secret.metadata;
  const since = creationTime(secret.metadata);
  const stored = keyIn(secret);
  if (stored) return { key: stored, since };
  const key = known ?? generateKeyPairSync('ed25519').privateKey;
  const pem = Buffer.from(key.export({ type: 'pkcs8', format: 'pem' })).toString('base64');
  await mergePatch(api, path, { metadata: { resourceVersion }, data: { [PRIVATE_KEY]: pem } });
  return { key, since };
}

function publicKeyPath(namespace: string): string {
  return resourcePath('v1', 'configmaps', namespace, SEAL_NAME);
}

/** In PEM. An auditor may read it, and whoever may only write decisions cannot change it. */
export async function readPublicKey(api: Api, namespace: string): Promise<string | undefined> {
  return (await getIfExists(api, publicKeyPath(namespace)))?.data?.[PUBLIC_KEY];
}

export async function publishKey(api: Api, namespace: string, pem: string): Promise<void> {
  const metadata = { name: SEAL_NAME, labels: OWN_LABELS };
  const body = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { [PUBLIC_KEY]: pem } };
  await apply(api, publicKeyPath(namespace), body);
}
