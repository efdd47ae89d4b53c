/** The random choices of a soak. They depend on the seed alone, never on the cluster's state. */
import { type Hook, HOOK_EVENTS, HOOK_FATES, type Shared } from './charts';

/** How often each operation is chosen, against the others. */
const WEIGHTS = {
  adopt: 6,
  drop: 5,
  /** An upgrade that fails halfway. */
  break: 2,
  /** An upgrade that gets Ctrl-C. */
  cancel: 2,
  /** An upgrade during which someone deletes records. */
  meddle: 1,
  rollback: 4,
  uninstall: 3,
  /** Someone deletes records between two operations. */
  forget: 1,
};

export type Operation = keyof typeof WEIGHTS;

const OPERATIONS = Object.entries(WEIGHTS).flatMap(([operation, weight]) =>
  Array<Operation>(weight).fill(operation as Operation),
);

/** Most clusters deploy everything as one account, which tells the guard the least. */
export const SHARED_USER = 'system:serviceaccount:ci:deployer';

export interface Draw {
  release: string;
  operation: Operation;
  major: 3 | 4;
  user: string;
  /** The shared objects that an upgrade adds, and those that it keeps if it drops any. */
  added: Shared[];
  kept: Shared[];
  hook: Hook | undefined;
  historyMax: number;
  /** What an upgrade does about its own failure. */
  failureFlags: string[];
  keepsHistory: boolean;
  skipsHooks: boolean;
  /** Where in the history a rollback goes, from 0 for the oldest revision up to 1. */
  target: number;
  forgotten: 'latest' | 'older' | 'all';
  /** How many milliseconds into an upgrade it is cancelled or meddled with. */
  delay: number;
}

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = ((Math.imul(seed + 1, 2654435761) >>> 1) % 2147483646) + 1;
  }

  draw(releases: string[], shared: Shared[]): Draw {
    const hook = { event: this.pick(HOOK_EVENTS), fate: this.pick(HOOK_FATES) };
    return {
      release: this.pick(releases),
      operation: this.pick(OPERATIONS),
      major: this.pick([3, 4] as const),
      user: this.chance(0.9) ? SHARED_USER : 'alice',
      added: [this.pick(shared), this.pick(shared), this.pick(shared)],
      kept: shared.filter(() => this.chance(0.4)),
      hook: this.chance(0.5) ? hook : undefined,
      historyMax: this.pick([1, 2, 2, 5, 5]),
      failureFlags: this.pick([[], [], ['--atomic'], ['--cleanup-on-fail']]),
      keepsHistory: this.chance(0.5),
      skipsHooks: this.chance(0.5),
      target: this.random(),
      forgotten: this.pick(['latest', 'older', 'all'] as const),
      delay: this.random() * 40,
    };
  }

  /** Lehmer's generator: all that a soak needs, and the same everywhere. */
  private random(): number {
    this.state = (this.state * 48271) % 2147483647;
    return this.state / 2147483647;
  }

  private chance(probability: number): boolean {
    return this.random() < probability;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[Math.floor(this.random() * items.length)] as Item;
  }
}
