/** Finds the objects that a user names in one of kubectl's ways. */
import type { Api } from '../../kube/api';
import { locateMatching, type Discovery, type LocatedRef } from '../../kube/discovery';
import { requireLiveObject } from '../../kube/requests';
import { objectKey } from '../../model/objects';
import { UserError } from '../../util/errors';
import { distinctBy } from '../../util/groups';
import { mapParallel } from '../../util/parallel';

const PARALLEL_READS = 8;

export interface Choice {
  /** `KIND/NAME...`, `KIND NAME...`, or a lone `KIND` beside a selector or `all`. */
  words: string[];
  selector?: string;
  all?: boolean;
  namespace: string;
}

async function listKind(api: Api, discovery: Discovery, choice: Choice): Promise<LocatedRef[]> {
  const [kind = '', ...names] = choice.words;
  if (kind.includes('/') || names.length > 0) {
    throw new UserError('with --selector or --all, pass one KIND and no names');
  }
  const type = discovery.require(kind);
  const matching = await locateMatching(api, type, choice.namespace, choice.selector);
  if (matching.length > 0) return matching;
  const where = type.namespaced ? ` in namespace ${choice.namespace}` : '';
  throw new UserError(`no ${type.kind}${where} matches`);
}

function locateNamed(discovery: Discovery, { words, namespace }: Choice): LocatedRef[] {
  const [first = '', ...names] = words;
  if (first.includes('/')) return words.map((word) => discovery.resolve(word, namespace));
  if (names.length === 0) {
    throw new UserError(`"${first}" must be KIND/NAME, or come with names, --selector or --all`);
  }
  return names.map((name) => discovery.resolve(`${first}/${name}`, namespace));
}

/** Each of them exists, so that a mistyped name stops a command before it has changed anything. */
export async function chooseObjects(
  api: Api,
  discovery: Discovery,
  choice: Choice,
): Promise<LocatedRef[]> {
  if (choice.selector !== undefined || choice.all) return listKind(api, discovery, choice);
  const named = locateNamed(discovery, choice);
  const distinct = distinctBy(named, (located) => objectKey(located.ref));
  if (distinct.length > 1) {
    await mapParallel(distinct, PARALLEL_READS, (located) => requireLiveObject(api, located));
  }
  return distinct;
}
