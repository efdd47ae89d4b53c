import { parseJson } from '../../../util/json';
import { STAMP } from '../../../model/names';
import { isMapping, type ObjectMeta } from '../../../model/objects';

const VERBS = ['install', 'upgrade', 'rollback', 'uninstall'] as const;
export type Verb = (typeof VERBS)[number];

/** What the guard notes on a release record, because the DELETE that follows will not say. */
export interface Stamp {
  user: string;
  at: number;
  /** Whether this revision was ever `deployed`. */
  deployed: boolean;
  /** A `failed` status no longer tells which operation it was. */
  operation?: Verb;
}

export function readStamp(metadata: ObjectMeta): Stamp | undefined {
  const text = metadata.annotations?.[STAMP];
  const stored = text === undefined ? undefined : parseJson(text);
  if (!isMapping(stored) || typeof stored.user !== 'string' || typeof stored.at !== 'string') {
    return undefined;
  }
  const at = Date.parse(stored.at);
  if (Number.isNaN(at)) return undefined;
  return {
    user: stored.user,
    at,
    deployed: stored.deployed === true,
    operation: VERBS.find((known) => known === stored.operation),
  };
}

export function writeStamp({ user, at, deployed, operation }: Stamp): string {
  return JSON.stringify({ v: 1, user, at: new Date(at).toISOString(), deployed, operation });
}
