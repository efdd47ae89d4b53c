import type { Facts } from '../model/facts';
import type { DeleteRequest, GuardedRequest, UpdateRequest } from '../model/request';
import type { Policy } from '../policy/policy';

/** Everything that a verdict depends on. */
export interface Situation<Request extends GuardedRequest = GuardedRequest> {
  request: Request;
  facts: Facts;
  policy: Policy;
  guardNamespace: string;
  now: number;
}

export type Deleting = Situation<DeleteRequest>;
export type Updating = Situation<UpdateRequest>;
