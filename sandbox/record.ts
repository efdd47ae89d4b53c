/** Remakes the recording that `npm start` replays: node --import tsx sandbox/record.ts */
import { writeFileSync } from 'node:fs';
import type { KubeObject } from '../src/model/objects';
import { ControlPlane } from './control-plane';
import { ACCIDENTS, demonstrate } from './demo';
import { GuardProcess } from './guard-process';
import { Helm } from './helm';
import { exitOnSignals } from './processes';
import { RECORDING, type RecordedCall, REPLAY_POLICY } from './replay';
import { tapWebhooks } from './tap';

async function main(): Promise<void> {
  exitOnSignals();
  const controlPlane = await ControlPlane.start();
  const guard = await GuardProcess.dev(controlPlane, REPLAY_POLICY);
  const calls: RecordedCall[] = [];
  const tap = await tapWebhooks(controlPlane, async (route, review) => {
    if (route === '/stamp' || route === '/grace') return;
    const { items } = await controlPlane.must<{ items: KubeObject[] }>(
      'GET',
      '/api/v1/secrets?labelSelector=owner=helm',
    );
    calls.push({
      time: Date.now(),
      route,
      review: review as RecordedCall['review'],
      records: items,
    });
  });
  await demonstrate(new Helm(controlPlane, 4, 'demo'), ACCIDENTS);
  writeFileSync(RECORDING, `[\n${calls.map((call) => JSON.stringify(call)).join(',\n')}\n]\n`);
  await tap.stop();
  await guard.stop();
  await controlPlane.stop();
}

void main();
