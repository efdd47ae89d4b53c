import { randomUUID } from 'node:crypto';
import { BARRIER_NAME } from '../model/names';
import type { Api } from './api';
import { patchOwnObject } from './own-object';
import type { RecordWatch } from './list-watch';

/** A request may wait out one barrier and then its own, within the webhook's timeout of 3 s. */
const BARRIER_TIMEOUT = 1000;
/** An event normally follows its write within 10 ms. */
const RECONNECT_AFTER = 400;

/**
 * Proves that a watch is current: writes to an object that it selects, and waits for that write to come back.
 * Events arrive in order, so every record written before has then been read.
 */
export class Barrier {
  private running: Promise<void> | undefined;
  private next: Promise<void> | undefined;

  constructor(
    private readonly api: Api,
    private readonly watch: RecordWatch,
    private readonly namespace: string,
  ) {}

  /** Callers share a barrier, but never one that started before they asked. */
  pass(): Promise<void> {
    if (!this.running) {
      this.running = this.raise().finally(() => (this.running = undefined));
      return this.running;
    }
    this.next ??= this.running
      .catch(() => undefined)
      .then(() => {
        this.next = undefined;
        return this.running ?? this.pass();
      });
    return this.next;
  }

  private async raise(): Promise<void> {
    const { watch } = this;
    const expiry = new AbortController();
    const timers = [setTimeout(() => expiry.abort(), BARRIER_TIMEOUT)];
    try {
      const before = watch.position;
      const target = { driver: watch.loader.driver, namespace: this.namespace, name: BARRIER_NAME };
      const written = await patchOwnObject(
        this.api,
        target,
        { metadata: { annotations: { 'release-guard.io/barrier': randomUUID() } } },
        BARRIER_TIMEOUT,
      );
      const version = BigInt(written.metadata.resourceVersion ?? 0);
      // A new write cannot be older than what was seen before it, unless etcd was restored from a backup.
      if (before !== undefined && version <= before) watch.reload();
      timers.push(setTimeout(() => watch.reconnect(), RECONNECT_AFTER));
      await watch.reach(version, expiry.signal);
      if (!watch.hasReached(version)) throw new Error(`the watch on ${target.driver} is behind`);
    } finally {
      timers.forEach(clearTimeout);
    }
  }
}
