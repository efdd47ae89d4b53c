import type { Facts } from '../model/facts';
import type { DeleteRequest, GuardedRequest, UpdateRequest } from '../model/request';
import type { KnownTools } from '../model/tool';
import type { Policy } from '../policy/policy';

/** Everything that a verdict depends on. */
export interface Situation<Request extends GuardedRequest = GuardedRequest> {
  request: Request;
  facts: Facts;
  policy: Policy;
  tools: KnownTools;
  guardNamespace: string;
  now: number;
}

export type Deleting = Situation<DeleteRequest>;
export type Updating = Situation<UpdateRequest>;
