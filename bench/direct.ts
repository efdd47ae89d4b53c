/** Reviews posted straight to the server, beside Pepr and a bare server. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { ControlPlane } from '../sandbox/control-plane';
import { document, manifestOf, namespaceOf, objectName, reviewOf, storeRecord } from './fixtures';
import { check, interleave, report, reportRatio } from './results';
import { type Server, startBare, startGuard, startPepr } from './servers';
import { applyLoad, type Load } from './wrk';

const ROUNDS = 7;
const BUSY_RELEASES = Array.from({ length: 50 }, (_, index) => index * 20);
export const ALLOWED = '"allowed":true';

/** Puts 50 releases in flight, each dropping one object, and returns a file of their prunes. */
export async function preparePrunes(
  controlPlane: ControlPlane,
  revisions: number,
): Promise<string> {
  for (const release of BUSY_RELEASES) {
    await storeRecord(
      controlPlane,
      namespaceOf(release),
      `app-${release}`,
      revisions + 1,
      'pending-upgrade',
      manifestOf(release).replace(document(objectName(release, 0)), ''),
    );
  }
  return controlPlane.write(
    'prunes.jsonl',
    BUSY_RELEASES.map((release) => reviewOf(release, 'DELETE')).join('\n'),
  );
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

export async function direct(controlPlane: ControlPlane): Promise<void> {
  const prunes = await preparePrunes(controlPlane, 10);
  const restores = controlPlane.write(
    'restores.jsonl',
    BUSY_RELEASES.map((release) => reviewOf(release + 1, 'UPDATE')).join('\n'),
  );
  console.error(
    `Reviews of ${reviewOf(0, 'DELETE').length} and ${reviewOf(0, 'UPDATE').length} bytes.`,
  );
  const [guard, bare, pepr] = [
    await startGuard(controlPlane),
    await startBare(controlPlane),
    await startPepr(controlPlane),
  ];
  const of = (loads: Load[], measure: keyof Load): number[] => loads.map((load) => load[measure]);

  const prune = await interleave(ROUNDS, {
    guard: () => applyLoad(`${guard.url}/validate`, prunes, ALLOWED),
    bare: () => applyLoad(`${bare.url}/validate`, prunes, ALLOWED),
    pepr: () => applyLoad(`${pepr.url}/validate/bench`, prunes, ALLOWED),
  });
  check(
    count(guard.log, '"rule":"own-delete"') >= sum(prune.guard),
    "not every prune was judged as the owner's",
  );
  reportRatio(
    "an owner's prune: rate, against Pepr",
    of(prune.guard, 'rate'),
    of(prune.pepr, 'rate'),
    'per second',
    { atLeast: 5 },
  );
  reportRatio(
    "an owner's prune: rate, against a bare server",
    of(prune.guard, 'rate'),
    of(prune.bare, 'rate'),
    'per second',
    { atLeast: 0.7 },
  );
  reportRatio(
    "an owner's prune: p99, against Pepr",
    of(prune.guard, 'p99'),
    of(prune.pepr, 'p99'),
    'ms',
    { atMost: 1 / 3 },
  );

  const restore = await interleave(ROUNDS, {
    guard: () => applyLoad(`${guard.url}/mutate`, restores, '"patch":"W3'),
    pepr: () => applyLoad(`${pepr.url}/mutate/bench`, restores, '"patch":"W3'),
  });
  check(
    count(guard.log, '"verdict":"restore"') >= sum(restore.guard),
    'not every restore was logged',
  );
  reportRatio(
    'a logged restore: rate, against Pepr',
    of(restore.guard, 'rate'),
    of(restore.pepr, 'rate'),
    'per second',
    { atLeast: 3 },
  );
  reportRatio(
    'resident memory after that load, against Pepr',
    [await guard.residentMiB()],
    [await pepr.residentMiB()],
    'MiB',
  );

  await Promise.all([bare.stop(), pepr.stop()]);
  await largeManifests(controlPlane, guard, prunes);
  await guard.stop();
}
