import { setImmediate as nextTurn } from 'node:timers/promises';

/** In milliseconds. A request that waits for the cluster needs several turns of its own. */
const LONGEST_TURN = 5;

/** Long work holds up every request, so it stops now and then to give them a turn. */
export class Turns {
  private startedAt = performance.now();

  get isOver(): boolean {
    return performance.now() - this.startedAt > LONGEST_TURN;
  }

  async next(): Promise<void> {
    await nextTurn();
    this.startedAt = performance.now();
  }
}

/** Items that come or go between two turns may be missed. */
export async function forEachInTurns<Item>(
  items: Iterable<Item>,
  work: (item: Item) => void,
): Promise<void> {
  const turns = new Turns();
  for (const item of items) {
    work(item);
    if (turns.isOver) await turns.next();
  }
}
