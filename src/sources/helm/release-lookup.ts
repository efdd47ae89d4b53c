import { UserError } from '../../util/errors';
import { isNamespaceName } from '../../model/objects';
import { didYouMean } from '../../util/text';
import { UnreadableError } from './formats/limits';
import { releaseId, type ReleaseId, splitReleaseId } from './marks';
import { type Payload, readPayload } from './formats/payload';
import { recordName } from './formats/record';
import type { Api } from '../../kube/api';
import type { History, Revision } from './history';
import type { Ledger } from '../../ledger/ledger';
import { chunksIn, recordPath } from './record-loader';

const RELEASE_NAME =
  /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export interface NamedRelease {
  id: ReleaseId;
  /** Undefined if it is not installed yet. */
  history: History | undefined;
}

/** `NAME` or `NAMESPACE/NAME`. The namespace may be the release's own, or the one that stores its records. */
export function lookUpRelease(
  ledger: Ledger,
  text: string,
  defaultNamespace: string,
): NamedRelease {
  const { namespace, name } = text.includes('/')
    ? splitReleaseId(text)
    : { namespace: defaultNamespace, name: text };
  if (!RELEASE_NAME.test(name) || !isNamespaceName(namespace))
    throw new UserError(`"${text}" is not a release's NAME or NAMESPACE/NAME`);
  const history =
    ledger.historyOf(releaseId(namespace, name)) ??
    ledger.records.named(name).find((candidate) => candidate.storageNamespace === namespace);
  return { id: history?.release ?? releaseId(namespace, name), history };
}

export function requireHistory(ledger: Ledger, { id, history }: NamedRelease): History {
  if (history?.held.length) return history;
  const others = [...ledger.records.histories.values()]
    .filter((other) => other.held.length)
    .map((other) => other.release);
  throw new UserError(`there is no release ${id}.${others.length ? didYouMean(id, others) : ''}`);
}

/** The ledger keeps identities only, so whatever needs a manifest's text reads the record again. */
export async function readRevision(api: Api, { header }: Revision): Promise<Payload> {
  try {
    return await readPayload(
      header.driver,
      await api.call('GET', recordPath(header)),
      chunksIn(api, header.storageNamespace),
    );
  } catch (error) {
    throw error instanceof UnreadableError
      ? new UserError(`the record ${recordName(header)} cannot be read: ${error.message}`)
      : error;
  }
}
