/** Turns an AdmissionReview into a request that the rules can trust the shape of. */
import { UserError } from '../util/errors';
import { isMapping, type KubeObject, type ObjectMeta } from '../model/objects';
import { isOptional, isText, isTextList, metadataFlaw } from '../model/shape';
import type { AdmissionRequest } from '../model/request';
import { withMarks } from '../sources/marks';

/** Names the field and never quotes it: a review may hold a Secret. */
export class MalformedReview extends UserError {}

export interface Review {
  uid: string;
  /** Undefined for a call that is not the guard's business, such as one on a subresource. */
  request: AdmissionRequest | undefined;
}

type Fields = Record<string, unknown>;

const OPERATIONS = ['CREATE', 'UPDATE', 'DELETE', 'CONNECT'] as const;
type Operation = (typeof OPERATIONS)[number];

function malformed(field: string, expected: string): never {
  throw new MalformedReview(`not a valid AdmissionReview: ${field} must be ${expected}`);
}

function mapping(value: unknown, field: string): Fields {
  return isMapping(value) ? value : malformed(field, 'an object');
}

function text(value: unknown, field: string): string {
  return typeof value === 'string' ? value : malformed(field, 'a string');
}

function textOrEmpty(value: unknown, field: string): string {
  return text(value ?? '', field);
}

function kubeObject(value: unknown, field: string): KubeObject {
  const flaw = metadataFlaw(mapping(value, field).metadata);
  if (flaw) malformed(`${field}.${flaw.field}`, flaw.expected);
  return value as KubeObject;
}

function operationOf(given: Fields): Operation {
  const operation = OPERATIONS.find((known) => known === given.operation);
  return operation ?? malformed('request.operation', 'CREATE, UPDATE, DELETE or CONNECT');
}

function isGuardsBusiness(given: Fields, operation: Operation): boolean {
  if (operation === 'CONNECT') return false;
  // A write to a built-in kind's status carries the whole object, and stores its metadata too.
  if (given.subResource) return operation === 'UPDATE' && given.subResource === 'status';
  // An aggregated API server may send a DELETE without the object.
  const lacksObject = operation === 'DELETE' && given.oldObject === null;
  return !lacksObject;
}

function groupsOf(userInfo: Fields): string[] {
  if (!isOptional(userInfo.groups, isTextList)) {
    malformed('request.userInfo.groups', 'a list of strings');
  }
  return (userInfo.groups ?? []) as string[];
}

function refOf(
  given: Fields,
  type: Fields,
  metadata: ObjectMeta | undefined,
): AdmissionRequest['ref'] {
  const group = textOrEmpty(type.group, 'request.kind.group');
  const kind = text(type.kind, 'request.kind.kind');
  // A Namespace's own name arrives as its namespace.
  const isNamespace = kind === 'Namespace' && group === '';
  const namespace = isNamespace
    ? ''
    : metadata?.namespace || textOrEmpty(given.namespace, 'request.namespace');
  // A collection delete sends no name, so the object's own comes first.
  const name = metadata?.name || textOrEmpty(given.name, 'request.name');
  return { group, kind, namespace, name };
}

function fieldManagerOf({ options }: Fields): string | undefined {
  return isMapping(options) && isText(options.fieldManager) ? options.fieldManager : undefined;
}

function parseRequest(given: Fields, id: string, operation: Operation): AdmissionRequest {
  const type = mapping(given.kind, 'request.kind');
  const userInfo = mapping(given.userInfo, 'request.userInfo');
  const groups = groupsOf(userInfo);
  const oldObject =
    operation === 'CREATE' ? undefined : kubeObject(given.oldObject, 'request.oldObject');
  const object = operation === 'DELETE' ? undefined : kubeObject(given.object, 'request.object');
  const ref = refOf(given, type, (oldObject ?? object)?.metadata);
  const request = {
    id,
    operation,
    ref,
    version: textOrEmpty(type.version, 'request.kind.version'),
    user: textOrEmpty(userInfo.username, 'request.userInfo.username'),
    groups,
    dryRun: given.dryRun === true,
    fieldManager: fieldManagerOf(given),
    stored: oldObject && withMarks(ref, oldObject),
    written: object && withMarks(ref, object),
  };
  // The type ties `stored` and `written` to the operation, as the checks above have done.
  return request as AdmissionRequest;
}

export function parseReview(body: unknown): Review {
  const review = mapping(body, 'the body');
  if (review.kind !== 'AdmissionReview') malformed('kind', '"AdmissionReview"');
  if (review.apiVersion !== 'admission.k8s.io/v1') malformed('apiVersion', '"admission.k8s.io/v1"');
  const given = mapping(review.request, 'request');
  const uid = text(given.uid, 'request.uid');
  const operation = operationOf(given);
  if (!isGuardsBusiness(given, operation)) return { uid, request: undefined };
  return { uid, request: parseRequest(given, uid, operation) };
}
