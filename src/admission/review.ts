/** Turns an AdmissionReview into a request that the rules can trust the shape of. */
import { UserError } from '../common/errors';
import { isMapping, type KubeObject } from '../common/objects';
import { isOptional, isText, isTextList, metadataFlaw } from '../common/shape';
import type { AdmissionRequest } from '../rules/request';

/** Names the field and never quotes it: a review may hold a Secret. */
export class MalformedReview extends UserError {}

export interface Review {
  uid: string;
  /** Undefined for a call that is not the guard's business, such as one on a subresource. */
  request: AdmissionRequest | undefined;
}

function malformed(field: string, expected: string): never {
  throw new MalformedReview(`not a valid AdmissionReview: ${field} must be ${expected}`);
}

function mapping(value: unknown, field: string): Record<string, unknown> {
  return isMapping(value) ? value : malformed(field, 'an object');
}

function text(value: unknown, field: string): string {
  return typeof value === 'string' ? value : malformed(field, 'a string');
}

function kubeObject(value: unknown, field: string): KubeObject {
  const flaw = metadataFlaw(mapping(value, field).metadata);
  return flaw ? malformed(`${field}.${flaw.field}`, flaw.expected) : (value as KubeObject);
}

export function parseReview(body: unknown): Review {
  const review = mapping(body, 'the body');
  if (review.kind !== 'AdmissionReview') malformed('kind', '"AdmissionReview"');
  if (review.apiVersion !== 'admission.k8s.io/v1') malformed('apiVersion', '"admission.k8s.io/v1"');
  const given = mapping(review.request, 'request');
  const id = text(given.uid, 'request.uid');
  const { operation } = given;
  if (
    operation !== 'DELETE' &&
    operation !== 'UPDATE' &&
    operation !== 'CREATE' &&
    operation !== 'CONNECT'
  ) {
    malformed('request.operation', 'CREATE, UPDATE, DELETE or CONNECT');
  }
  // An aggregated API server may send a DELETE without the object.
  if (
    operation === 'CONNECT' ||
    given.subResource ||
    (operation === 'DELETE' && given.oldObject === null)
  )
    return { uid: id, request: undefined };

  const type = mapping(given.kind, 'request.kind');
  const userInfo = mapping(given.userInfo, 'request.userInfo');
  if (!isOptional(userInfo.groups, isTextList))
    malformed('request.userInfo.groups', 'a list of strings');
  const oldObject =
    operation === 'CREATE' ? undefined : kubeObject(given.oldObject, 'request.oldObject');
  const object = operation === 'DELETE' ? undefined : kubeObject(given.object, 'request.object');
  const metadata = (oldObject ?? object)?.metadata;
  const group = text(type.group ?? '', 'request.kind.group');
  const kind = text(type.kind, 'request.kind.kind');
  const request = {
    id,
    operation,
    // A collection delete sends no name, and a Namespace's own name arrives as its namespace.
    ref: {
      group,
      kind,
      namespace:
        kind === 'Namespace' && group === ''
          ? ''
          : metadata?.namespace || text(given.namespace ?? '', 'request.namespace'),
      name: metadata?.name || text(given.name ?? '', 'request.name'),
    },
    version: text(type.version ?? '', 'request.kind.version'),
    user: text(userInfo.username ?? '', 'request.userInfo.username'),
    groups: (userInfo.groups ?? []) as string[],
    dryRun: given.dryRun === true,
    fieldManager:
      isMapping(given.options) && isText(given.options.fieldManager)
        ? given.options.fieldManager
        : undefined,
    oldObject,
    object,
  };
  return { uid: id, request: request as AdmissionRequest };
}
