/** Finds the object that a user names, even if its kind went with its CRD. */
import type { StoredDecision } from '../../audit/stored-decision';
import type { ObjectRef } from '../../model/objects';
import { UserError } from '../../util/errors';
import type { ClusterView } from './cluster-view';
import { namesKind, objectsMentionedIn } from './deletion';

/** `argument` is `KIND/NAME`. */
export function resolveLost(
  { discovery, ledger }: ClusterView,
  decisions: StoredDecision[],
  argument: string,
  namespace: string,
): ObjectRef {
  try {
    return discovery.resolve(argument, namespace).ref;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    const items = ledger.listedKinds().flatMap((kind) => ledger.itemsOfKind(kind));
    const known = [...objectsMentionedIn(decisions), ...items.map(({ object }) => object)];
    const [kindText = ''] = argument.split('/');
    const found = known
      .filter((ref) => argument === `${kindText}/${ref.name}` && namesKind(kindText, ref))
      .find((ref) => ref.namespace === namespace || !ref.namespace);
    if (!found) throw error;
    return ledger.scopes.resolve(found);
  }
}
