/**
 * Paces TLS handshakes, so that a burst of them cannot starve the requests.
 *
 * `helm uninstall` sends all its deletes of one kind at once, and the API server opens a connection
 * for each call that finds none free. A handshake costs 2 to 5 ms, so a thousand would hold every
 * request up for seconds. But a waiting call takes whichever connection is free first, so a few
 * hundred serve the whole burst, and the rest are never needed.
 */
import type { Socket } from 'node:net';
import { addToGroup } from '../../util/groups';
import { LONGEST_TIMEOUT } from '../time-to-answer';

/** In milliseconds. It leaves the requests at least half of the time. */
const INTERVAL = 10;
/** An API server keeps this many for each hook, so that many are surely needed and never wait. */
const UNPACED_CONNECTIONS = 25;
/** Each costs memory. */
export const MAX_OPEN_CONNECTIONS = 1000;

interface Waiting {
  socket: Socket;
  since: number;
}

export class HandshakeQueue {
  /** By the client's address, in the order in which the addresses get their turn. */
  private readonly waiting = new Map<string, Waiting[]>();
  private open = 0;
  private isResting = false;

  constructor(private readonly startHandshake: (socket: Socket) => void) {}

  add(socket: Socket): void {
    // Until TLS takes over, nothing else listens, and a reset would end the process.
    socket.on('error', () => socket.destroy());
    if (this.open < UNPACED_CONNECTIONS) return this.start(socket);
    addToGroup(this.waiting, socket.remoteAddress ?? '', { socket, since: Date.now() });
    if (!this.isResting) this.step();
  }

  private step(): void {
    this.closeExpired();
    this.isResting = this.waiting.size > 0;
    if (!this.isResting) return;
    setTimeout(() => this.step(), INTERVAL);
    const socket = this.open < MAX_OPEN_CONNECTIONS ? this.takeNext() : undefined;
    if (socket && !socket.destroyed) this.start(socket);
  }

  private start(socket: Socket): void {
    this.open++;
    socket.once('close', () => this.open--);
    this.startHandshake(socket);
  }

  /** Addresses take turns, so that one API server's burst does not keep another out. */
  private takeNext(): Socket | undefined {
    const [first] = this.waiting;
    if (!first) return undefined;
    const [address, line] = first;
    // The newest goes first, because it is the likeliest to have a call still waiting for it.
    const newest = line.pop();
    this.waiting.delete(address);
    if (line.length > 0) this.waiting.set(address, line);
    return newest?.socket;
  }

  private closeExpired(): void {
    // The call that opened an older connection has ended.
    const oldestWanted = Date.now() - LONGEST_TIMEOUT;
    for (const [address, line] of this.waiting) {
      while (line[0] && line[0].since < oldestWanted) line.shift()?.socket.destroy();
      if (line.length === 0) this.waiting.delete(address);
    }
  }
}
