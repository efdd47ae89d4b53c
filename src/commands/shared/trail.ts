/** What commands learn from the audit trail about objects that may be gone. */
import { listDecisions, NoTrail } from '../../audit/query';
import type { StoredDecision } from '../../audit/stored-decision';
import { hasStatus } from '../../kube/api';
import type { ObjectRef } from '../../model/objects';
import { UserError } from '../../util/errors';
import type { ClusterView } from './cluster-view';
import { namesKind, objectsMentionedIn } from './deletion';
import { printNote } from './output';
import type { Session } from './session';

/** For a command that can do without the trail. `consequence` says what it then lacks. */
export async function readTrail(session: Session, consequence: string): Promise<StoredDecision[]> {
  try {
    return (await listDecisions(session.api, session.guardNamespace, {})).decisions;
  } catch (error) {
    if (!(error instanceof NoTrail) && !hasStatus(error, 403)) throw error;
    printNote(`Note: ${consequence}: ${error.message}`);
    return [];
  }
}

/** Finds the object that `KIND/NAME` names, even if its kind went with its CRD. */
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
