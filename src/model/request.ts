import type { KubeObject, ObjectRef } from './objects';
import type { Claims } from './claims';
import type { Policy } from '../policy/policy';

interface BaseRequest {
  /** The API server's id for this call. */
  id: string;
  ref: ObjectRef;
  version: string;
  user: string;
  groups: string[];
  dryRun: boolean;
  fieldManager: string | undefined;
}

export interface DeleteRequest extends BaseRequest {
  operation: 'DELETE';
  oldObject: KubeObject;
}

export interface UpdateRequest extends BaseRequest {
  operation: 'UPDATE';
  oldObject: KubeObject;
  object: KubeObject;
}

export interface CreateRequest extends BaseRequest {
  operation: 'CREATE';
  object: KubeObject;
}

export type GuardedRequest = DeleteRequest | UpdateRequest;
export type AdmissionRequest = GuardedRequest | CreateRequest;

/** Everything that a verdict depends on. */
export interface Situation<Request extends GuardedRequest> {
  request: Request;
  claims: Claims;
  policy: Policy;
  guardNamespace: string;
  now: number;
}
