/**
 * `npm run soak`: random concurrent Helm operations against several replicas. It exits with 1 on a
 * loss, a failure that the guard caused, a trail that does not verify, or growing memory.
 */
import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { ControlPlane } from '../sandbox/control-plane';
import { BUNDLE, type GuardProcess } from '../sandbox/guard-process';
import { Installation } from '../sandbox/installation';
import { exitOnSignals, succeeded } from '../sandbox/processes';
import { Auditor, RESTLESS_FLAGS } from '../sandbox/soak/auditor';
import { soak, SOAK_CONTROL_PLANE, SOAK_POLICY, type SoakResult } from '../sandbox/soak/soak';
import { summarize } from '../sandbox/soak/summary';
import { median } from './results';

const MAX_MINUTES = 120;
const USAGE = `usage: npm run soak -- [options]
  --minutes N    how long to run, at most ${MAX_MINUTES} (default 20)
  --seed N       a whole number that fixes the workers' choices (default 1)
  --bundle FILE  the build of the guard to run (default dist/release-guard.js)
  --log FILE     save the guard's decisions and the workers' commands, as JSON lines`;

/** Leftovers show only once everything is uninstalled, so a long soak is cut into rounds. */
const STEPS_PER_ROUND = 120;
/** More rounds than any run has, so that no two seeds share a round. */
const ROUNDS_PER_SEED = 1000;
const SAMPLES = 80;
/** The last quarter of the run against the second; the first is for warming up. */
const MAX_GROWTH = 1.1;

interface Options {
  minutes: number;
  seed: number;
  bundle: string;
  log: string | undefined;
}

function readOptions(): Options {
  const { values } = parseArgs({
    options: {
      minutes: { type: 'string', default: '20' },
      seed: { type: 'string', default: '1' },
      bundle: { type: 'string', default: BUNDLE },
      log: { type: 'string' },
    },
  });
  const minutes = Number(values.minutes);
  const seed = Number(values.seed);
  if (!(minutes > 0 && minutes <= MAX_MINUTES) || !Number.isInteger(seed)) throw new Error(USAGE);
  if (!existsSync(values.bundle)) throw new Error(`there is no bundle at ${values.bundle}`);
  return { minutes, seed, bundle: resolve(values.bundle), log: values.log };
}

async function residentMiB(replica: GuardProcess): Promise<number> {
  const { text } = await replica.health('/metrics');
  return Number(/^process_resident_memory_bytes (\d+)/m.exec(text)?.[1]) / 2 ** 20;
}

function medianByQuarter(samples: number[]): number[] {
  const size = SAMPLES / 4;
  return [0, 1, 2, 3].map((quarter) =>
    Math.round(median(samples.slice(quarter * size, (quarter + 1) * size))),
  );
}

/** Appends the decisions and the commands since `start`, in the order of time. */
function saveLog(file: string, replicas: GuardProcess[], round: SoakResult, start: string): void {
  const decisions = replicas
    .flatMap((replica) => replica.lines)
    .filter((line) => line.msg === 'decision' && line.time >= start);
  const commands = round.commands.map((command) => ({
    time: new Date(command.startedAt).toISOString(),
    msg: 'command',
    ...command,
  }));
  const lines = [...decisions, ...commands]
    .sort((left, right) => left.time.localeCompare(right.time))
    .map((line) => `${JSON.stringify(line)}\n`);
  appendFileSync(file, lines.join(''));
}

function printFindings({ losses, guardFailures }: SoakResult, replicas: GuardProcess[]): void {
  const decisions = replicas.flatMap((replica) => replica.decisions);
  for (const loss of losses) {
    const allowedBy = decisions
      .filter(({ operation, object }) => operation === 'DELETE' && object.uid === loss.uid)
      .filter(({ verdict }) => verdict !== 'refuse')
      .map(({ rule, verdict, actor, holders }) => ({ rule, verdict, actor, holders }));
    console.log(`LOSS ${JSON.stringify({ ...loss, allowedBy })}`);
  }
  for (const failure of guardFailures) console.log(`FAILURE ${JSON.stringify(failure)}`);
}

async function runRounds(
  controlPlane: ControlPlane,
  replicas: GuardProcess[],
  { minutes, seed, log }: Options,
): Promise<SoakResult[]> {
  const deadline = Date.now() + minutes * 60_000;
  const rounds: SoakResult[] = [];
  while (Date.now() < deadline) {
    const start = new Date().toISOString();
    const round = await soak(
      controlPlane,
      `soak-${rounds.length}`,
      seed * ROUNDS_PER_SEED + rounds.length,
      (steps) => steps < STEPS_PER_ROUND && Date.now() < deadline,
    );
    rounds.push(round);
    printFindings(round, replicas);
    if (log) saveLog(log, replicas, round, start);
  }
  return rounds;
}

async function main(): Promise<void> {
  exitOnSignals();
  const options = readOptions();
  const { minutes, seed, bundle, log } = options;
  if (log) writeFileSync(log, '');
  const controlPlane = await ControlPlane.start(SOAK_CONTROL_PLANE);
  const installation = await new Installation(controlPlane).listen();
  await succeeded(installation.apply({ policy: SOAK_POLICY }));
  const replicaOptions = { command: [process.execPath, bundle], flags: RESTLESS_FLAGS };
  const measured = await installation.startReplicas(2, replicaOptions);
  const { replicas } = installation;
  await installation.untilReached();
  console.error(`Soaking for ${minutes} minutes with seed ${seed}...`);

  const samples: number[][] = [];
  const sampler = setInterval(
    () => void Promise.all(measured.map(residentMiB)).then((sample) => samples.push(sample)),
    (minutes * 60_000) / SAMPLES,
  );
  const auditor = new Auditor(controlPlane, installation, replicaOptions);
  const rounds = await runRounds(controlPlane, replicas, options);
  const trail = await auditor.finish();
  clearInterval(sampler);

  const quarters = measured.map((_, index) =>
    medianByQuarter(samples.map((sample) => sample[index] ?? NaN)),
  );
  const isFlat = quarters.every(([, second = 0, , last = NaN]) => last <= second * MAX_GROWTH);
  const decisions = replicas.flatMap((replica) => replica.decisions);
  const refusals = decisions.filter(({ verdict }) => verdict === 'refuse').length;
  const memory = { residentMiBByQuarter: quarters.map(String), isFlat };
  console.log(
    JSON.stringify({ minutes, seed, ...summarize(rounds), refusals, ...memory, trail }, null, 2),
  );
  await installation.stop();
  await controlPlane.stop();
  const didHarm = rounds.some(({ losses, guardFailures, freedEarly, leaked }) =>
    [losses, guardFailures, freedEarly, leaked].some((found) => found.length > 0),
  );
  process.exitCode = didHarm || !isFlat || trail.falseAlarms > 0 ? 1 : 0;
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
