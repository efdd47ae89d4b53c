/**
 * Keeps one release from holding up the watch. An event can take further reads, of chunks or of
 * past revisions, and those may be slow or fail. The watch waits for them briefly. Then the release
 * is *set aside*: its events queue up in their order, while the other releases' events go on.
 */
import { MIB } from '../../../util/memory';
import { backoff, SECOND, sleep, withDeadline } from '../../../util/time';
import type { RecordHeader, StorageAddress } from '../format/record';
import { historyId } from '../model/history';

/** A read takes a few milliseconds, and a barrier waits for a second. */
const PATIENCE = 0.25 * SECOND;
/** Past either limit the watch does wait. Each release takes one of the client's connections. */
const MAX_SET_ASIDE = 12;
const MAX_QUEUED_BYTES = 16 * MIB;
/** About what an event's metadata takes. */
const BYTES_PER_TASK = 2048;

export interface Task {
  /** It is run again until it succeeds. */
  run(): Promise<void>;
  /** The record that it brings, if any, and the size of its payload. */
  header?: RecordHeader;
  bytes?: number;
}

export interface Queue {
  address: StorageAddress;
  /** The first is under way. */
  tasks: Task[];
  /** Resolves when the last task has ended, or the backlog is dropped. */
  done: Promise<void>;
}

export type FailureListener = (address: StorageAddress, error: unknown) => void;

export class Backlog {
  private readonly queues = new Map<string, Queue>();

  constructor(private readonly onFailure: FailureListener) {}

  get all(): Queue[] {
    return [...this.queues.values()];
  }

  has(address: StorageAddress): boolean {
    return this.queues.has(historyId(address));
  }

  /** Resolves when the task has ended, or its release is set aside. */
  async add(address: StorageAddress, task: Task): Promise<void> {
    const queue = this.queues.get(historyId(address));
    if (queue) queue.tasks.push(task);
    else await withDeadline(this.open(address, task), Date.now() + PATIENCE).catch(() => undefined);
    while (this.isFull()) await Promise.race(this.all.map(({ done }) => done));
  }

  /** Starts no more of the tasks, and none again. */
  drop(): void {
    for (const { tasks } of this.queues.values()) tasks.length = 0;
    this.queues.clear();
  }

  private isFull(): boolean {
    if (this.queues.size > MAX_SET_ASIDE) return true;
    const tasks = this.all.flatMap((queue) => queue.tasks);
    const bytes = tasks.reduce((sum, task) => sum + BYTES_PER_TASK + (task.bytes ?? 0), 0);
    return bytes > MAX_QUEUED_BYTES;
  }

  private open(address: StorageAddress, first: Task): Promise<void> {
    const queue: Queue = { address, tasks: [first], done: Promise.resolve() };
    this.queues.set(historyId(address), queue);
    queue.done = this.workOff(queue);
    return queue.done;
  }

  private async workOff(queue: Queue): Promise<void> {
    const { address, tasks } = queue;
    let failures = 0;
    for (let [task] = tasks; task; [task] = tasks) {
      try {
        await task.run();
        tasks.shift();
        failures = 0;
      } catch (error) {
        const wasDropped = tasks.length === 0;
        if (wasDropped) break;
        this.onFailure(address, error);
        await sleep(backoff(failures++));
      }
    }
    if (this.queues.get(historyId(address)) === queue) this.queues.delete(historyId(address));
  }
}
