/** Reads all that is needed to verify the trail, from a cluster or from an export. */
import { createPublicKey, type KeyObject } from 'node:crypto';
import * as v from 'valibot';
import type { Api } from '../../kube/api';
import { ignoring } from '../../kube/requests';
import { UserError } from '../../util/errors';
import { parseJson } from '../../util/json';
import { SECOND } from '../../util/time';
import { listResources } from '../query';
import { listRuns, MAX_SILENCE, type Run } from '../runs/store';
import { listPageResources, type PageResource, readPublicKey } from './store';
import type { Evidence } from './verify';

/** After its run has ended, a replica serves for 5 s, and stores its decisions for up to 15 s. */
const TIME_TO_EXIT = 20 * SECOND;

function unsignedUntil(runs: Run[]): number {
  const unsealed = runs.filter((run) => !run.seals);
  return Math.max(
    0,
    ...unsealed.map((run) => run.until + (run.ended ? TIME_TO_EXIT : MAX_SILENCE)),
  );
}

/**
 * The guard stores a decision before it registers it, and registers a removal before it removes.
 * So what must be there is read first, and what may be gone is read last.
 */
export async function readEvidence(
  api: Api,
  namespace: string,
  onProgress?: (read: number) => void,
): Promise<Evidence> {
  const readPages = async (): Promise<PageResource[]> =>
    (await ignoring([404], listPageResources(api, namespace))) ?? [];
  const publicKey = await readPublicKey(api, namespace);
  const pages = await readPages();
  const { resources: decisions } = await listResources(api, namespace, {}, onProgress);
  const known = new Set(pages.map(({ metadata }) => metadata.resourceVersion));
  const laterPages = (await readPages()).filter(
    ({ metadata }) => !known.has(metadata.resourceVersion),
  );
  const { runs } = await listRuns(api, namespace);
  return {
    v: 1,
    publicKey,
    pages,
    decisions,
    laterPages,
    unsignedUntil: unsignedUntil(runs),
    hasSigningRun: runs.some((run) => run.seals),
  };
}

const METADATA = v.looseObject({ name: v.string() });
const PAGES = v.array(v.looseObject({ metadata: METADATA }));
const EXPORT = v.object({
  v: v.literal(1),
  publicKey: v.optional(v.string()),
  pages: PAGES,
  decisions: v.array(
    v.looseObject({ metadata: METADATA, spec: v.looseObject({ object: v.looseObject({}) }) }),
  ),
  laterPages: PAGES,
  unsignedUntil: v.number(),
  hasSigningRun: v.boolean(),
});

export function parseEvidence(text: string, file: string): Evidence {
  const parsed = parseJson(text);
  if (v.is(EXPORT, parsed)) return parsed as unknown as Evidence;
  throw new UserError(`${file} is not a whole file from release-guard audit --export`);
}

/** From PEM, or from the one line that a seal has. Undefined if the text is neither. */
export function parsePublicKey(text = ''): KeyObject | undefined {
  const key = Buffer.from(text.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  try {
    const parsed = createPublicKey({ key, format: 'der', type: 'spki' });
    return parsed.asymmetricKeyType === 'ed25519' ? parsed : undefined;
  } catch {
    return undefined;
  }
}
