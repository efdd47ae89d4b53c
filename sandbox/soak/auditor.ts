/** Verifies an untouched trail again and again, while one more replica comes and goes. */
import { SECOND, sleep } from '../../src/util/time';
import type { ControlPlane } from '../control-plane';
import { BUNDLE } from '../guard-process';
import type { Installation, ReplicaOptions } from '../installation';
import { run } from '../processes';

/** With these, decisions are evicted and expire, and certificates rotate, many times in a soak. */
export const RESTLESS_FLAGS = [
  '--retention=3m',
  '--max-records-per-namespace=150',
  '--cert-lifetime=3m',
  '--shutdown-delay=5s',
];
const TIME_BETWEEN_CHECKS = 15 * SECOND;
const CHECKS_PER_RESTART = 4;

export interface TrailVerdict {
  verifications: number;
  falseAlarms: number;
  restarts: number;
  seals: number;
}

export class Auditor {
  private readonly verdict = { verifications: 0, falseAlarms: 0, restarts: 0 };
  private readonly stopping = new AbortController();
  private readonly working: Promise<void>;

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly installation: Installation,
    options: ReplicaOptions,
  ) {
    this.working = this.work(options);
  }

  async finish(): Promise<TrailVerdict> {
    this.stopping.abort();
    await this.working;
    return { ...this.verdict, seals: this.seals().length };
  }

  private seals(): { time: string }[] {
    const lines = this.installation.replicas.flatMap((replica) => replica.lines);
    return lines
      .filter(({ msg }) => msg === 'seal')
      .sort((left, right) => left.time.localeCompare(right.time));
  }

  private async work(options: ReplicaOptions): Promise<void> {
    while (!this.stopping.signal.aborted) {
      const [passing] = await this.installation.startReplicas(1, options);
      for (let checks = 0; checks < CHECKS_PER_RESTART; checks++) await this.verify();
      await passing?.stop();
      this.verdict.restarts++;
    }
  }

  /** It keeps the latest seal, and checks the trail against that a while later. */
  private async verify(): Promise<void> {
    const seal = this.seals().at(-1);
    await sleep(TIME_BETWEEN_CHECKS, this.stopping.signal);
    const args = [BUNDLE, 'audit', '-A', '--verify', ...(seal ? ['--seal', '-'] : [])];
    const options = { env: this.controlPlane.environment(), input: JSON.stringify(seal ?? {}) };
    const { code, output } = await run(process.execPath, args, options);
    this.verdict.verifications++;
    if (code === 0) return;
    this.verdict.falseAlarms++;
    console.log(`FALSE ALARM ${output}`);
  }
}
