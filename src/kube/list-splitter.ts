import {
  BACKSLASH,
  CLOSE_BRACE,
  CLOSE_BRACKET,
  OPEN_BRACE,
  OPEN_BRACKET,
  parseJson,
  QUOTE,
} from '../util/json';

/** Inside the list's object and its `items`. */
const ITEM_DEPTH = 2;

/**
 * Takes a Kubernetes list apart as it arrives. It is a bound on memory, not a speed trick: a list
 * from the API server's cache cannot be paged, and this way a list of any length holds one item at
 * a time. The "envelope" is the list without its items.
 */
export class ListSplitter {
  private depth = 0;
  private isInString = false;
  /** The last chunk ended in a backslash, inside a string. */
  private isEscaped = false;
  private isInItems = false;
  /** Where, in the current chunk, the item or the piece of the envelope being read starts. */
  private start = 0;
  /** The pieces of an item that began in earlier chunks. */
  private item: Buffer[] = [];
  private readonly envelope: Buffer[] = [];

  /** The items that this chunk completes, as JSON. */
  push(chunk: Buffer): Buffer[] {
    const items: Buffer[] = [];
    this.start = 0;
    let index = this.skipString(chunk, 0);
    while (index < chunk.length) {
      const byte = chunk[index];
      if (byte === QUOTE) {
        this.isInString = true;
      } else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        this.open(chunk, index);
      } else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) {
        this.close(chunk, index, items);
      }
      index = this.skipString(chunk, index + 1);
    }
    this.keepRest(chunk);
    return items;
  }

  /** The list without its items; undefined if it was cut short. */
  end(): unknown {
    return parseJson(Buffer.concat(this.envelope).toString());
  }

  /** The brace or bracket at `index` may start an item, or the array of items. */
  private open(chunk: Buffer, index: number): void {
    if (this.isInItems && this.depth === ITEM_DEPTH) this.start = index;
    this.depth++;
    if (this.depth === ITEM_DEPTH && chunk[index] === OPEN_BRACKET) {
      this.isInItems = true;
      this.envelope.push(Buffer.from(chunk.subarray(this.start, index + 1)));
    }
  }

  /** The brace or bracket at `index` may end an item, which joins `items`, or end their array. */
  private close(chunk: Buffer, index: number, items: Buffer[]): void {
    this.depth--;
    if (this.depth > ITEM_DEPTH || !this.isInItems) return;
    if (this.depth === ITEM_DEPTH) {
      const last = chunk.subarray(this.start, index + 1);
      items.push(this.item.length ? Buffer.concat([...this.item, last]) : last);
      this.item = [];
    } else {
      this.isInItems = false;
      this.start = index;
    }
  }

  /** Keeps the end of the chunk, when it is part of the envelope or of an unfinished item. */
  private keepRest(chunk: Buffer): void {
    if (!this.isInItems) this.envelope.push(chunk.subarray(this.start));
    else if (this.depth > ITEM_DEPTH) this.item.push(chunk.subarray(this.start));
  }

  /** The first position from `index` on that is outside a string. */
  private skipString(chunk: Buffer, index: number): number {
    if (!this.isInString) return index;
    const { length } = chunk;
    let position = this.isEscaped ? index + 1 : index;
    while (position < length && chunk[position] !== QUOTE) {
      position += chunk[position] === BACKSLASH ? 2 : 1;
    }
    // Only the step over an escaped byte can land beyond the chunk's end.
    this.isEscaped = position > length;
    this.isInString = position >= length;
    return position + 1;
  }
}
