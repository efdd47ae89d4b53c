import { listDecisions, NoTrail } from '../../audit/query';
import type { StoredDecision } from '../../audit/stored-decision';
import { hasStatus } from '../../kube/api';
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
