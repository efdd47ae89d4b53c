/** The first load, and how it and the server grow with the number of releases. */
import { gunzipSync } from 'node:zlib';
import { ControlPlane } from '../sandbox/control-plane';
import type { KubeObject } from '../src/model/objects';
import { ALLOWED, preparePrunes } from './direct';
import { storeReleases } from './fixtures';
import { check, interleave, median, report, reportRatio, timed } from './results';
import { startGuard } from './servers';
import { applyLoad } from './wrk';

const ROUNDS = 5;

async function firstLoad(
  controlPlane: ControlPlane,
  releases: number,
): Promise<{ time: number; memory: number }> {
  const guard = await startGuard(controlPlane);
  const memory = await guard.residentMiB();
  const lines = guard.log
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as { msg: string; milliseconds: number; releases: number });
  await guard.stop();
  const loaded = lines.find((line) => line.msg === 'the ledger is loaded');
  check(
    loaded?.releases === releases && !lines.some((line) => line.msg.includes('unreadable')),
    `${loaded?.releases} of ${releases} releases were loaded`,
  );
  return { time: loaded?.milliseconds ?? NaN, memory };
}

/** The least that any reader must do: one list of the deployed records, each inflated. */
async function fetchAndInflate(controlPlane: ControlPlane, releases: number): Promise<void> {
  const { items } = await controlPlane.must<{ items: KubeObject[] }>(
    'GET',
    '/api/v1/secrets?labelSelector=owner=helm,status=deployed',
  );
  for (const { data } of items)
    gunzipSync(Buffer.from(Buffer.from(data?.release ?? '', 'base64').toString(), 'base64'));
  check(items.length === releases, `${items.length} records were fetched`);
}

export async function loading(controlPlane: ControlPlane): Promise<void> {
  const { guard, floor } = await interleave(ROUNDS, {
    guard: () => firstLoad(controlPlane, 1000),
    floor: async () => ({
      time: await timed(() => fetchAndInflate(controlPlane, 1000)),
      memory: 0,
    }),
  });
  reportRatio(
    'first load of 1,000 releases of 10 revisions, against fetching and inflating',
    guard.map(({ time }) => time),
    floor.map(({ time }) => time),
    'ms',
    { atMost: 2 },
  );
  const memory = guard.map((sample) => sample.memory);
  report(
    'resident memory when it turns ready',
    median(memory),
    ' MiB',
    { atMost: 100 },
    `rounds ${Math.round(Math.min(...memory))} to ${Math.round(Math.max(...memory))}`,
  );
}

export async function scale(): Promise<void> {
  const [small, large] = [await ControlPlane.start(), await ControlPlane.start()];
  await storeReleases(small, 1000, 3);
  await storeReleases(large, 10_000, 3);
  const loads = await interleave(3, {
    small: () => firstLoad(small, 1000),
    large: () => firstLoad(large, 10_000),
  });
  const what = '10,000 releases of 3 revisions, against 1,000';
  reportRatio(
    `${what}: first load`,
    loads.large.map(({ time }) => time),
    loads.small.map(({ time }) => time),
    'ms',
    { atMost: 10 },
  );
  reportRatio(
    `${what}: resident memory`,
    loads.large.map(({ memory }) => memory),
    loads.small.map(({ memory }) => memory),
    'MiB',
    { atMost: 10 },
  );

  const prunes = await preparePrunes(small, 3);
  await preparePrunes(large, 3);
  const guards = { small: await startGuard(small), large: await startGuard(large) };
  const latency = await interleave(9, {
    small: async () => (await applyLoad(`${guards.small.url}/validate`, prunes, ALLOWED)).p99,
    large: async () => (await applyLoad(`${guards.large.url}/validate`, prunes, ALLOWED)).p99,
  });
  reportRatio(`${what}: p99 of a prune`, latency.large, latency.small, 'ms', { atMost: 1.2 });
  await Promise.all([guards.small.stop(), guards.large.stop(), small.stop(), large.stop()]);
}
