/** Finds the release that a user names. */
import type { Api } from '../../../kube/api';
import { isNamespaceName } from '../../../model/objects';
import type { Party } from '../../../model/party';
import { UnreadableError } from '../../../sources/helm/format/limits';
import { type Payload, readPayload } from '../../../sources/helm/format/payload';
import { recordName } from '../../../sources/helm/format/record';
import { releaseName, splitReleaseName } from '../../../sources/helm/marks';
import type { History } from '../../../sources/helm/model/history';
import type { Releases } from '../../../sources/helm/model/releases';
import type { Revision } from '../../../sources/helm/model/revisions';
import { newRelease } from '../../../sources/helm/tool';
import { chunksIn } from '../../../sources/helm/watch/chunks';
import { recordPath } from '../../../sources/helm/watch/record-loader';
import { UserError } from '../../../util/errors';
import { didYouMean } from '../../../util/text';

const VALID_NAME = /^(?=.{1,53}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export interface NamedRelease {
  party: Party;
  /** Undefined if it is not installed yet. */
  history: History | undefined;
}

/**
 * `text` is NAME or NAMESPACE/NAME. The namespace may be the release's own, or the one that stores
 * its records. Among twins, this takes the one that `helm -n NAMESPACE` would.
 */
export function lookUpRelease(
  releases: Releases,
  text: string,
  defaultNamespace: string,
): NamedRelease {
  const { namespace, name } = splitReleaseName(
    text.includes('/') ? text : releaseName(defaultNamespace, text),
  );
  if (!VALID_NAME.test(name) || !isNamespaceName(namespace)) {
    throw new UserError(`"${text}" is not a release's NAME or NAMESPACE/NAME`);
  }
  const wanted = releaseName(namespace, name);
  const isStoredThere = ({ address }: History): boolean => address.storageNamespace === namespace;
  const isSoNamed = ({ party }: History): boolean => party.name === wanted;
  const likelihood = (history: History): number =>
    8 * Number(isSoNamed(history)) +
    4 * Number(history.held.length > 0) +
    2 * Number(isStoredThere(history)) +
    Number(history.address.driver === 'secrets');
  const [history] = releases
    .all()
    .filter((candidate) => candidate.address.name === name)
    .filter((candidate) => isSoNamed(candidate) || isStoredThere(candidate))
    .sort((left, right) => likelihood(right) - likelihood(left));
  return { party: history?.party ?? newRelease(wanted), history };
}

export function requireHistory(releases: Releases, { party, history }: NamedRelease): History {
  if (history?.held.length) return history;
  const installed = releases.all().filter((other) => other.held.length > 0);
  const names = installed.map((other) => other.party.name);
  const hint = names.length > 0 ? didYouMean(party.name, names) : '';
  throw new UserError(`there is no release ${party.name}.${hint}`);
}

/** A history keeps identities only, so whatever needs a manifest's text reads the record again. */
export async function readRevision(api: Api, { header }: Revision): Promise<Payload> {
  const record = await api.call('GET', recordPath(header));
  try {
    return await readPayload(header.driver, record, chunksIn(api, header.storageNamespace));
  } catch (error) {
    if (!(error instanceof UnreadableError)) throw error;
    throw new UserError(`the record ${recordName(header)} cannot be read: ${error.message}`);
  }
}
