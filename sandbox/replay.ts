import { readFileSync } from 'node:fs';
import type { KubeObject } from '../src/model/objects';
import { startOfflineGuard } from './offline-guard';
import { HOW_TO_GET_PROGRAMS } from './programs';

export const RECORDING = 'sandbox/recording.json';

/** To stop an upgrade takes a cluster to look into, so here the claim is kept instead. */
export const REPLAY_POLICY = { protect: 'keep' };

export interface RecordedCall {
  time: number;
  route: string;
  review: { request: { operation: string; name: string; kind: { kind: string } } };
  /** Helm's records at that moment. */
  records: KubeObject[];
}

export async function replay(): Promise<void> {
  console.log(
    'This is a REPLAY: no local control plane could be had. The reviews below were recorded from',
  );
  console.log('a real cluster with real Helm, and the real TLS server judges them now,');
  console.log('with protect: keep in its policy.\n');
  const guard = await startOfflineGuard(REPLAY_POLICY);
  for (const { time, route, review, records } of JSON.parse(
    readFileSync(RECORDING, 'utf8'),
  ) as RecordedCall[]) {
    await guard.know(records, time);
    const { response } = (await guard.post(route, review)).body;
    const { operation, kind, name } = review.request;
    const verdict = response.allowed
      ? `allowed${response.patch ? ' with a patch' : ''}`
      : `refused with ${response.status?.code}`;
    console.log(
      `  ${operation} ${kind.kind} ${name} -> ${verdict}\n      ${response.warnings?.[0] ?? ''}\n`,
    );
  }
  await guard.stop();
  console.log(`For the live run: ${HOW_TO_GET_PROGRAMS}`);
}
