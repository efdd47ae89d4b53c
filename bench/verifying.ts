/** `audit --verify` on a full trail, against `audit` alone. */
import { ControlPlane } from '../sandbox/control-plane';
import { freePorts, run, succeeded, until } from '../sandbox/processes';
import { BUNDLE } from '../sandbox/guard-process';
import { exchange } from '../sandbox/http';
import { Agent } from 'node:https';
import { mapParallel } from '../src/util/parallel';
import { reviewOf } from './fixtures';
import { check, interleave, reportRatio } from './results';
import { runtime, startDev } from './servers';

const DECISIONS = 20_000;
/** Fewer than one namespace may have waiting to be stored. */
const AT_ONCE = 1000;
const ROUNDS = 3;

export async function verifying(): Promise<void> {
  const plane = await ControlPlane.start();
  const [healthPort = 0] = await freePorts(1);
  const guard = await startDev(plane, healthPort);
  const agent = new Agent({ keepAlive: true, rejectUnauthorized: false });
  for (let first = 0; first < DECISIONS; first += AT_ONCE) {
    const indexes = Array.from({ length: AT_ONCE }, (_, index) => first + index);
    await mapParallel(indexes, 8, (index) =>
      exchange(`${guard.url}/mutate`, { method: 'POST', agent }, reviewOf(index, 'UPDATE')),
    );
    const isStored = async (): Promise<boolean> =>
      (await guard.scrape()).includes('\nrelease_guard_audit_backlog 0\n');
    await until('the decisions to be stored', isStored, 120_000);
  }
  agent.destroy();

  const timeOf = async (flags: string[], expected: RegExp): Promise<number> => {
    const startedAt = performance.now();
    const args = [BUNDLE, 'audit', '-A', ...flags];
    const { stdout } = await succeeded(run(runtime.node, args, { env: plane.environment() }));
    const time = performance.now() - startedAt;
    check(expected.test(stdout), `audit printed ${stdout.slice(0, 200)}`);
    return time;
  };
  const { verify, list } = await interleave(ROUNDS, {
    verify: () => timeOf(['--verify'], /^The trail verifies: 20,?000 decisions/),
    list: () => timeOf([], /^LAST SEEN/),
  });
  reportRatio('verifying 20,000 decisions, against listing them', verify, list, 'ms', {
    atMost: 2,
  });
  await guard.stop();
  await plane.stop();
}
