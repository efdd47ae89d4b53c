/**
 * `npm run soak [-- minutes [seed]]`: random concurrent Helm operations against two replicas. Exits
 * 1 on a loss, a stuck release or growing memory.
 */
import { ControlPlane } from '../sandbox/control-plane';
import type { GuardProcess } from '../sandbox/guard-process';
import { Installation } from '../sandbox/installation';
import { exitOnSignals, succeeded } from '../sandbox/processes';
import { soak, SOAK_AUDIT_RULES } from '../sandbox/soak/soak';
import { median } from './results';

const MAX_MINUTES = 120;
const SAMPLES = 80;
/** The last quarter of the run against the second; the first is for warming up. */
const MAX_GROWTH = 1.1;

async function residentMiB(replica: GuardProcess): Promise<number> {
  return (
    Number(
      /^process_resident_memory_bytes (\d+)/m.exec((await replica.health('/metrics')).text)?.[1],
    ) /
    2 ** 20
  );
}

async function main(minutes: number, seed: number): Promise<void> {
  exitOnSignals();
  if (!(minutes > 0 && minutes <= MAX_MINUTES) || !Number.isInteger(seed))
    throw new Error(
      `usage: npm run soak -- MINUTES SEED, with at most ${MAX_MINUTES} minutes and a whole seed`,
    );
  const controlPlane = await ControlPlane.start({ auditRules: SOAK_AUDIT_RULES });
  const installation = await new Installation(controlPlane).listen();
  await succeeded(installation.apply());
  const replicas = await installation.startReplicas(2);
  await installation.untilReached();
  console.error(`Soaking for ${minutes} minutes with seed ${seed}...`);

  const samples: number[][] = [];
  const sampler = setInterval(
    () => void Promise.all(replicas.map(residentMiB)).then((sample) => samples.push(sample)),
    (minutes * 60_000) / SAMPLES,
  );
  const deadline = Date.now() + minutes * 60_000;
  const result = await soak(controlPlane, 'soak', seed, () => Date.now() < deadline);
  clearInterval(sampler);

  const quarters = replicas.map((_, replica) =>
    [0, 1, 2, 3].map((quarter) =>
      Math.round(
        median(
          samples
            .slice((quarter * SAMPLES) / 4, ((quarter + 1) * SAMPLES) / 4)
            .map((sample) => sample[replica] ?? NaN),
        ),
      ),
    ),
  );
  const isFlat = quarters.every(([, second = 0, , last = NaN]) => last <= second * MAX_GROWTH);
  const refusals = replicas.map(
    (replica) => replica.decisions.filter(({ verdict }) => verdict === 'refuse').length,
  );
  const decisionsOnLosses = replicas
    .flatMap((replica) => replica.decisions)
    .filter(({ object }) => result.losses.some((loss) => loss.includes(object.uid ?? '-')));
  console.log(
    JSON.stringify(
      {
        minutes,
        seed,
        ...result,
        decisionsOnLosses,
        refusals,
        residentMiBByQuarter: quarters.map(String),
        isFlat,
      },
      null,
      2,
    ),
  );
  await installation.stop();
  await controlPlane.stop();
  process.exitCode = result.losses.length || result.stuck.length || !isFlat ? 1 : 0;
}

main(Number(process.argv[2] ?? 20), Number(process.argv[3] ?? 1)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
