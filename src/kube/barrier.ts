import { randomUUID } from 'node:crypto';
import { sharedRuns } from '../util/parallel';
import { SECOND } from '../util/time';
import type { Api } from './api';
import type { ListWatch } from './list-watch';
import { type OwnObject, patchOwnObject } from './own-object';

/** A request may wait out one barrier and then its own, within the webhook's timeout of 3 s. */
const BARRIER_TIMEOUT = SECOND;
/** An event normally follows its write within 10 ms. */
const RECONNECT_AFTER = 0.4 * SECOND;

/**
 * Proves that a watch is current. It writes to an object that the watch selects, and waits for
 * that write to come back. Events arrive in order, so every earlier write has then been taken in.
 */
export class Barrier {
  /** Callers share a barrier, but never one that started before they asked. */
  readonly pass = sharedRuns<void, void>(() => this.raise());

  constructor(
    private readonly api: Api,
    private readonly watch: ListWatch,
    private readonly target: OwnObject,
  ) {}

  private async raise(): Promise<void> {
    const { watch } = this;
    const expiry = new AbortController();
    const timers = [setTimeout(() => expiry.abort(), BARRIER_TIMEOUT)];
    try {
      const positionBefore = watch.position;
      const version = await this.write();
      // A new write is older than what was seen before it only if etcd was restored from a backup.
      if (positionBefore !== undefined && version <= positionBefore) watch.reload();
      timers.push(setTimeout(() => watch.reconnect(), RECONNECT_AFTER));
      await watch.reach(version, expiry.signal);
      if (!watch.hasReached(version)) {
        throw new Error(`the watch on ${this.target.plural} is behind`);
      }
    } finally {
      for (const timer of timers) clearTimeout(timer);
    }
  }

  private async write(): Promise<bigint> {
    const patch = { metadata: { annotations: { 'release-guard.io/barrier': randomUUID() } } };
    const { metadata } = await patchOwnObject(this.api, this.target, patch, BARRIER_TIMEOUT);
    return BigInt(metadata.resourceVersion ?? 0);
  }
}
