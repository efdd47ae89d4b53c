import type { Api, WatchEvent } from '../../kube/api';
import { ignoring, resourcePath } from '../../kube/requests';
import type { Ledger } from '../../ledger/ledger';
import { SURRENDERS_NAME } from '../../model/names';
import { holdsNotes, readNotes } from './format';

/** Brings the guard's notes into the ledger. */
export class NoteLoader {
  constructor(
    private readonly api: Api,
    private readonly ledger: Ledger,
    private readonly guardNamespace: string,
  ) {}

  /** A user who may not read the notes still gets an answer, which then keeps more objects. */
  async load(): Promise<void> {
    const path = resourcePath('v1', 'configmaps', this.guardNamespace, SURRENDERS_NAME);
    this.ledger.notes = readNotes(await ignoring([403, 404], this.api.call('GET', path)));
  }

  /** It takes the events of any ConfigMap, and passes over those that are not about notes. */
  accept({ type, object }: WatchEvent): void {
    if (object.metadata.namespace !== this.guardNamespace || !holdsNotes(object)) return;
    this.ledger.notes = readNotes(type === 'DELETED' ? undefined : object);
  }
}
