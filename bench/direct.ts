/** Reviews posted straight to the server, beside Pepr, a bare server and the released build. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../sandbox/control-plane';
import { buildReleased, LAST_RELEASE } from '../sandbox/released-build';
import { document, manifestOf, namespaceOf, objectName, reviewOf, storeRecord } from './fixtures';
import { check, interleave, report, reportRatio, type Target } from './results';
import { type Server, startBare, startGuard, startPepr } from './servers';
import { applyLoad, type Load } from './wrk';

const ROUNDS = 11;
const BUSY_RELEASES = Array.from({ length: 50 }, (_, index) => index * 20);
export const ALLOWED = '"allowed":true';
/** `W3` begins any JSON list of objects in base64. */
const PATCHED = '"patch":"W3';

const PRE_HOOK = { events: ['pre-upgrade'], manifest: document('migration') };

/** Puts 50 releases in flight, each dropping one object, and returns a file of their prunes. */
export async function preparePrunes(
  controlPlane: ControlPlane,
  revisions: number,
  { releases = BUSY_RELEASES, hooks = [] as object[] } = {},
): Promise<string> {
  for (const release of releases) {
    await storeRecord(
      controlPlane,
      namespaceOf(release),
      `app-${release}`,
      revisions + 1,
      'pending-upgrade',
      manifestOf(release).replace(document(objectName(release, 0)), ''),
      { hooks },
    );
  }
  const reviews = releases.map((release) => reviewOf(release, 'DELETE'));
  return controlPlane.write(`prunes-${releases[0]}.jsonl`, reviews.join('\n'));
}

const count = (text: string, part: string): number => text.split(part).length - 1;
const sum = (loads: Load[]): number => loads.reduce((total, load) => total + load.requests, 0);

async function largeManifests(
  controlPlane: ControlPlane,
  guard: Server,
  prunes: string,
): Promise<void> {
  const documents = Array.from({ length: 1500 }, (_, index) => document(`large-${index}`));
  const asList = `apiVersion: v1\nkind: List\nitems:\n${documents
    .map((text) =>
      text
        .replace(/^---\n#.*\n/, '')
        .replace(/^(?=.)/gm, '  ')
        .replace(/^ /, '-'),
    )
    .join('')}`;
  for (const [name, manifest] of Object.entries({ documents: documents.join(''), list: asList })) {
    const load = applyLoad(`${guard.url}/validate`, prunes, ALLOWED, 5);
    for (let version = 1; version <= 3; version++) {
      await sleep(700);
      await storeRecord(controlPlane, 'default', `large-${name}`, version, 'deployed', manifest);
    }
    const { p99, max } = await load;
    const shape = name === 'list' ? 'one List, which needs the full parser' : '1,500 documents';
    report(
      `p99 while ${(manifest.length / 1e6).toFixed(1)} MB manifests arrive (${shape})`,
      p99,
      ' ms',
      { atMost: 300 },
      `three in 5 s; slowest request ${Math.round(max)} ms`,
    );
  }
  check(!guard.log.includes('unreadable'), 'a large manifest was not read');
}

type Servers = Record<'guard' | 'released' | 'bare' | 'pepr', Server>;

const RELEASED = `commit ${LAST_RELEASE}`;

function compareRates(what: string, ours: Load[], theirs: Load[], target?: Target): void {
  const rates = (loads: Load[]): number[] => loads.map(({ rate }) => rate);
  reportRatio(what, rates(ours), rates(theirs), 'per second', target);
}

async function racePrunes(servers: Servers, prunes: string, afterHooks: string): Promise<void> {
  const { guard, hooked, released, bare, pepr } = await interleave(ROUNDS, {
    hooked: () => applyLoad(`${servers.guard.url}/validate`, afterHooks, ALLOWED),
    guard: () => applyLoad(`${servers.guard.url}/validate`, prunes, ALLOWED),
    released: () => applyLoad(`${servers.released.url}/validate`, prunes, ALLOWED),
    bare: () => applyLoad(`${servers.bare.url}/validate`, prunes, ALLOWED),
    pepr: () => applyLoad(`${servers.pepr.url}/validate/bench`, prunes, ALLOWED),
  });
  const judged = count(servers.guard.log, '"rule":"own-delete"');
  check(judged >= sum([...guard, ...hooked]), "not every prune was judged as the owner's");
  const what = "an owner's prune: rate, against";
  compareRates(`${what} Pepr`, guard, pepr, { atLeast: 3 });
  compareRates(`${what} a bare server`, guard, bare);
  compareRates(`${what} ${RELEASED}`, guard, released);
  compareRates(`with a pre-hook, ${what} a bare server`, hooked, bare, { atLeast: 0.25 });
}

async function raceRestores(servers: Servers, restores: string): Promise<void> {
  const { guard, released, pepr } = await interleave(ROUNDS, {
    guard: () => applyLoad(`${servers.guard.url}/mutate`, restores, PATCHED),
    released: () => applyLoad(`${servers.released.url}/mutate`, restores, PATCHED),
    pepr: () => applyLoad(`${servers.pepr.url}/mutate/bench`, restores, PATCHED),
  });
  const logged = count(servers.guard.log, '"verdict":"restore"');
  check(logged >= sum(guard), 'not every restore was logged');
  const what = 'a logged restore: rate, against';
  compareRates(`${what} Pepr`, guard, pepr, { atLeast: 3 });
  compareRates(`${what} ${RELEASED}`, guard, released);
}

export async function direct(controlPlane: ControlPlane): Promise<void> {
  const prunes = await preparePrunes(controlPlane, 10);
  const releases = BUSY_RELEASES.map((release) => release + 2);
  const afterHooks = await preparePrunes(controlPlane, 10, { releases, hooks: [PRE_HOOK] });
  const restores = controlPlane.write(
    'restores.jsonl',
    BUSY_RELEASES.map((release) => reviewOf(release + 1, 'UPDATE')).join('\n'),
  );
  const { bundle } = await buildReleased(LAST_RELEASE, controlPlane.path('released'));
  const servers = {
    guard: await startGuard(controlPlane),
    released: await startGuard(controlPlane, { bundle }),
    bare: await startBare(controlPlane),
    pepr: await startPepr(controlPlane),
  };
  const { guard, released, bare, pepr } = servers;
  await racePrunes(servers, prunes, afterHooks);
  await raceRestores(servers, restores);
  const [ours, theirs] = [await guard.residentMiB(), await pepr.residentMiB()];
  reportRatio('resident memory after that load, against Pepr', [ours], [theirs], 'MiB', {
    atMost: 0.65,
  });

  await Promise.all([released.stop(), bare.stop(), pepr.stop()]);
  await largeManifests(controlPlane, guard, prunes);
  await guard.stop();
}
