/**
 * Tells which verdicts must wait for a release that was set aside (backlog.ts). The ledger has that
 * release as it was before, and what its new records list is unknown. As with a record that cannot
 * be read at all, it is not believed to have taken up an object that nothing connects with it.
 */
import type { Ledger } from '../../../ledger/ledger';
import type { Facts } from '../../../model/facts';
import { isNamespace } from '../../../model/objects';
import type { Party } from '../../../model/party';
import type { GuardedRequest } from '../../../model/request';
import type { Queue } from './backlog';
import { verbOf } from '../format/record';
import { History } from '../model/history';
import type { Releases } from '../model/releases';

export interface SlowRelease {
  party: Party;
  /** Who runs each of its unfinished operations; undefined if that is unknown. */
  operators: (string | undefined)[];
  /** Resolves when it is no longer set aside. */
  done: Promise<void>;
}

export interface Question {
  request: GuardedRequest;
  facts: Facts;
  /** The verdict at hand names a party that sent the request. */
  hasActor: boolean;
}

export function slowRelease({ address, tasks, done }: Queue, releases: Releases): SlowRelease {
  const blank = new History(address, releases.staleAfter);
  const history = releases.historyOf(blank.party) ?? blank;
  const queued = tasks.flatMap(({ header }) => header ?? []);
  const unfinished = [
    ...history.operations.map(({ revision }) => revision.header),
    ...queued.filter(({ status }) => status === 'failed' || verbOf(status)),
  ];
  return { party: history.party, operators: unfinished.map(({ stamp }) => stamp?.user), done };
}

function isConnected({ party }: SlowRelease, ledger: Ledger, question: Question): boolean {
  const { request, facts } = question;
  if (isNamespace(request.ref) && request.ref.name === party.storage.namespace) return true;
  const objects = [request.stored, ...facts.contents.objects.map(({ target }) => target)];
  if (request.operation === 'UPDATE') objects.push(request.written);
  return objects.some(
    ({ ref, marks }) =>
      marks.owner === party.name || ledger.itemsFor(ref).some((item) => item.party.id === party.id),
  );
}

/** Some operators write their records as one service account, and delete as another. */
function mayHaveSent({ operators }: SlowRelease, { user }: GuardedRequest): boolean {
  const isServiceAccount = user.startsWith('system:serviceaccount:');
  return operators.some((one) => isServiceAccount || one === undefined || one === user);
}

export function dependsOn(release: SlowRelease, ledger: Ledger, question: Question): boolean {
  const { request, hasActor } = question;
  if (request.operation === 'DELETE' && !hasActor && mayHaveSent(release, request)) return true;
  return isConnected(release, ledger, question);
}
