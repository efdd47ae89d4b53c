/** What the guard adds to a request through a real API server, whose etcd waits for the disk. */
import { ControlPlane } from '../sandbox/control-plane';
import {
  claimDeletes,
  deletesAfterTwoWrites,
  directDeletes,
  harmlessUpdates,
  prunes,
  restores,
  type Step,
  upgrade,
  type Work,
} from './api-work';
import { type Answerer, Registration } from './registration';
import { check, median, reportRatio, rotated, timed } from './results';
import type { Server } from './servers';

const ROUNDS = 7;
const EMPTY = 'against a webhook that does nothing';
const NONE = 'against no webhook';

type Contender = [Work, Answerer];
/** For each contender, the median time of a step in each round. */
type Race = (...contenders: Contender[]) => Promise<number[][]>;

/** They take turns step by step, because a machine's speed can swing more than they differ. */
async function runRound(
  plane: ControlPlane,
  contenders: Contender[],
  round: number,
): Promise<number[]> {
  const lanes: { steps: Step[]; times: number[] }[] = [];
  for (const [work, answerer] of contenders) {
    lanes.push({ steps: await work(plane, answerer), times: [] });
  }
  for (let turn = round; lanes.some(({ steps }) => steps.length > 0); turn++) {
    for (const { steps, times } of rotated(lanes, turn)) {
      const step = steps.shift();
      if (step) times.push(await timed(step));
    }
  }
  return lanes.map(({ times }) => median(times));
}

function raceOn(plane: ControlPlane, registration: Registration): Race {
  return async (...contenders) => {
    const rounds: number[][] = [];
    for (let round = 0; round <= ROUNDS; round++) {
      await registration.awaitQuiet();
      rounds.push(await runRound(plane, contenders, round));
    }
    const afterWarmingUp = rounds.slice(1);
    return contenders.map((_, lane) => afterWarmingUp.map((medians) => medians[lane] ?? NaN));
  };
}

async function racePrunes(race: Race): Promise<void> {
  const times = await race([prunes, 'guard'], [prunes, 'empty'], [prunes, 'none']);
  const [guard = [], empty = [], none = []] = times;
  reportRatio(`an owner's prune, ${EMPTY}`, guard, empty, 'ms', { atMost: 1.15 });
  reportRatio(`an owner's prune, ${NONE}`, guard, none, 'ms');
}

async function raceRestores(race: Race): Promise<void> {
  const [guard = [], floor = []] = await race([restores, 'guard'], [restores, 'patcher']);
  const what = 'a restore, against a webhook that sends a fixed patch';
  reportRatio(what, guard, floor, 'ms', { atMost: 1.2 });
}

async function raceDirectDeletes(race: Race): Promise<void> {
  const times = await race([directDeletes, 'guard'], [deletesAfterTwoWrites, 'empty']);
  const [guard = [], floor = []] = times;
  const what = "a direct delete, against a barrier's writes and a webhook that does nothing";
  reportRatio(what, guard, floor, 'ms', { atMost: 1.2 });
}

async function raceClaimDeletes(race: Race): Promise<void> {
  const [guard = [], floor = []] = await race([claimDeletes, 'guard'], [claimDeletes, 'patcher']);
  const what = "a claim's delete, against a webhook that only patches the volume";
  reportRatio(what, guard, floor, 'ms', { atMost: 1.2 });
}

async function countsOfReviews(guard: Server): Promise<string | undefined> {
  const metrics = await guard.scrape();
  return metrics.match(/^release_guard_request_duration_seconds_count.*/gm)?.join();
}

async function raceHarmlessUpdates(race: Race, server: Server): Promise<void> {
  const before = await countsOfReviews(server);
  const [guard = [], none = []] = await race([harmlessUpdates, 'guard'], [harmlessUpdates, 'none']);
  const after = await countsOfReviews(server);
  check(after === before, 'an update that loses nothing reached the guard');
  reportRatio(`an UPDATE that loses nothing, ${NONE}`, guard, none, 'ms', { atMost: 1.15 });
}

async function raceUpgrades(race: Race, major: 3 | 4): Promise<void> {
  const [guard = [], none = []] = await race([upgrade(major), 'guard'], [upgrade(major), 'none']);
  const what = `Helm ${major} upgrade of 100 objects that prunes 20`;
  reportRatio(`${what}, ${NONE}`, guard, none, 'ms', { atMost: 1.2 });
}

export async function throughApi(): Promise<void> {
  const plane = await ControlPlane.start({ durable: true });
  const registration = await Registration.start(plane);
  const race = raceOn(plane, registration);
  await racePrunes(race);
  await raceRestores(race);
  await raceDirectDeletes(race);
  await raceHarmlessUpdates(race, registration.guard);
  await raceUpgrades(race, 3);
  await raceUpgrades(race, 4);
  await raceClaimDeletes(race);
  await Promise.all([registration.stop(), plane.stop()]);
}
