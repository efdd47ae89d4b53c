import type { Problem } from '../../model/problem';
import type { History } from './history';
import type { Revision } from './revisions';

/** Ten times the largest record, so that no namespace can fill the guard's memory. */
export const MAX_LISTED_PER_NAMESPACE = 200_000;

export function sizeOf({
  content,
  formerObjects,
}: Pick<Revision, 'content' | 'formerObjects'>): number {
  return content ? content.objects.length + content.hooks.length : (formerObjects?.length ?? 0);
}

/** Counts the objects that some of each history's revisions list, against a limit per namespace. */
export class Room {
  private readonly perNamespace = new Map<string, number>();
  private readonly perHistory = new WeakMap<History, number>();

  constructor(private readonly limit: number) {}

  /** Call this whenever those revisions, or their contents, have changed. */
  count(history: History, revisions: Revision[]): void {
    const { storageNamespace } = history.address;
    const size = revisions.reduce((sum, revision) => sum + sizeOf(revision), 0);
    const growth = size - (this.perHistory.get(history) ?? 0);
    const total = (this.perNamespace.get(storageNamespace) ?? 0) + growth;
    this.perHistory.set(history, size);
    if (total > 0) this.perNamespace.set(storageNamespace, total);
    else this.perNamespace.delete(storageNamespace);
  }

  fits({ address }: History, growth: number): boolean {
    return (this.perNamespace.get(address.storageNamespace) ?? 0) + growth <= this.limit;
  }

  get problem(): Problem {
    const message = `the records of its namespace list more than ${this.limit} objects`;
    return { code: 'no-room', message };
  }
}
