import type { MarkedObject } from './marks';
import type { ObjectRef } from './objects';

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
  /** The object as the cluster has it. */
  stored: MarkedObject;
}

/** A delete that nobody has sent, to ask the rules about. */
export function imaginedDelete(
  target: MarkedObject,
  user: string,
  groups: string[],
): DeleteRequest {
  return {
    operation: 'DELETE',
    id: '',
    ref: target.ref,
    version: '',
    user,
    groups,
    dryRun: true,
    fieldManager: undefined,
    stored: target,
  };
}

export interface UpdateRequest extends BaseRequest {
  operation: 'UPDATE';
  stored: MarkedObject;
  /** The object as the write would leave it. */
  written: MarkedObject;
}

export interface CreateRequest extends BaseRequest {
  operation: 'CREATE';
  written: MarkedObject;
}

export type GuardedRequest = DeleteRequest | UpdateRequest;
export type AdmissionRequest = GuardedRequest | CreateRequest;
