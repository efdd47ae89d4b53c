/** Which calls are the API server's. Time is an argument, and nothing here does I/O. */
import { randomBytes } from 'node:crypto';
import { secretOf } from '../../kube/live-hooks';
import type { WebhookConfiguration } from '../../kube/webhook-configuration';
import { SECOND } from '../../util/time';

/** It stands for the secret of a path that has none. */
export const PLAIN = '';

/** An API server learns of a new path a moment after it is stored. */
export const OVERLAP = 10 * SECOND;

/** It ends a hook's path. `withoutSecrets` knows it by its 32 hexadecimal digits. */
export function newSecret(): string {
  return randomBytes(16).toString('hex');
}

export class Secrets {
  private current = new Set<string>();
  /** Until when each replaced secret still counts. */
  private readonly replaced = new Map<string, number>();

  /** With `registeredOnly`, no call counts while the guard has no configuration. */
  constructor(private readonly registeredOnly: boolean) {}

  learn(configurations: WebhookConfiguration[], now: number): void {
    for (const [secret, until] of this.replaced) {
      if (until <= now) this.replaced.delete(secret);
    }
    for (const secret of this.current) this.replaced.set(secret, now + OVERLAP);
    this.current = new Set(configurations.map((one) => secretOf(one) ?? PLAIN));
    if (configurations.length === 0 && !this.registeredOnly) this.current.add(PLAIN);
  }

  /** A replica that has not yet listened is owed no call on a plain path. */
  forgetPlain(): void {
    this.replaced.delete(PLAIN);
  }

  accepts(secret: string, now: number): boolean {
    return this.current.has(secret) || now < (this.replaced.get(secret) ?? 0);
  }
}
