/** Opens a server's port, and closes it without cutting a request short. */
import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { codeOf, messageOf, UserError } from '../../util/errors';
import { SECOND } from '../../util/time';
import { LONGEST_TIMEOUT, timeToAnswer } from '../time-to-answer';

/** A burst overflows Node's default of 511, and the client then tries again a second later. */
const BACKLOG = 4096;
const LONGEST_CALL = timeToAnswer(LONGEST_TIMEOUT) + SECOND;

/** Returns the port, which the system picks when given 0. */
export async function listen(
  server: Server,
  port: number,
  host: string | undefined,
): Promise<number> {
  try {
    await once(server.listen({ port, host, backlog: BACKLOG }), 'listening');
  } catch (error) {
    const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new UserError(`cannot listen on port ${port}: ${cause}`);
  }
  return (server.address() as AddressInfo).port;
}

/** Lets open requests finish, for as long as a webhook call may take. */
export async function close(server: Server, patience = LONGEST_CALL): Promise<void> {
  const timer = setTimeout(() => server.closeAllConnections(), patience);
  // A connection that was busy at first may fall idle later. If the API server sends a call on it
  // just as it is closed, that call fails.
  const sweeper = setInterval(() => server.closeIdleConnections(), 50);
  const closed = new Promise((resolve) => server.close(resolve));
  // A connection still in its TLS handshake is not cut above, and must not hold up the exit.
  const givenUp = new Promise((resolve) => setTimeout(resolve, patience + 100).unref());
  await Promise.race([closed, givenUp]);
  clearTimeout(timer);
  clearInterval(sweeper);
}
