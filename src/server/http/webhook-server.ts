import { once } from 'node:events';
import { IncomingMessage, ServerResponse, type Server as HttpServer } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { SecureContextOptions, TLSSocket } from 'node:tls';
import type { Express } from 'express';
import { codeOf, messageOf, UserError } from '../../util/errors';
import { SECOND } from '../../util/time';
import { LONGEST_TIMEOUT, timeToAnswer } from '../time-to-answer';
import { HandshakeQueue } from './handshakes';

/**
 * The API server drops an idle connection after 90 s. This is longer, so that the guard never
 * closes a connection that the API server is about to use.
 */
const KEEP_ALIVE = 120 * SECOND;
const REQUEST_TIMEOUT = 10 * SECOND;
/** Those that wait for their handshake count too, and cost little. */
const MAX_CONNECTIONS = 10_000;

export interface ClientAuth {
  ca: string;
  /** The common names that are let in; any if empty. */
  names: string[];
}

/**
 * express swaps the prototype of every request and response, which is slow. Instances of these
 * classes have express's prototypes from the start, so the swap changes nothing. Without them, a
 * prune was measured to take 14% more CPU.
 */
function nativeClasses(app: Express): {
  IncomingMessage: typeof IncomingMessage;
  ServerResponse: typeof ServerResponse;
} {
  class Request extends IncomingMessage {}
  class Response<
    Incoming extends IncomingMessage = IncomingMessage,
  > extends ServerResponse<Incoming> {}
  app.request = Object.setPrototypeOf(Request.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(Response.prototype, app.response) as Express['response'];
  return { IncomingMessage: Request, ServerResponse: Response };
}

/** TLS has already checked that the CA signed the client's certificate. This checks its name. */
function hasAllowedName(socket: TLSSocket, names: string[]): boolean {
  if (names.length === 0) return true;
  const commonName = socket.getPeerCertificate().subject?.CN;
  return names.includes(String(commonName));
}

/** Node's own listener starts each handshake at once, so the queue is put in front of it. */
function paceHandshakes(server: Server): void {
  const listeners = server.listeners('connection');
  const queue = new HandshakeQueue((socket) => {
    for (const listener of listeners) listener.call(server, socket);
  });
  server.removeAllListeners('connection');
  server.on('connection', (socket: Socket) => queue.add(socket));
}

export class WebhookServer {
  readonly server: Server;

  constructor(
    app: Express,
    private readonly clientAuth?: ClientAuth,
  ) {
    this.server = createServer(
      {
        ...nativeClasses(app),
        ...this.context(),
        requestCert: clientAuth !== undefined,
        keepAliveTimeout: KEEP_ALIVE,
        handshakeTimeout: REQUEST_TIMEOUT,
        headersTimeout: REQUEST_TIMEOUT,
        requestTimeout: REQUEST_TIMEOUT,
        connectionsCheckingInterval: REQUEST_TIMEOUT / 2,
      },
      app,
    );
    this.server.maxConnections = MAX_CONNECTIONS;
    paceHandshakes(this.server);
    // Prepended, so that it runs before the listener that starts to read HTTP.
    this.server.prependListener('secureConnection', (socket: TLSSocket) => {
      if (clientAuth && !hasAllowedName(socket, clientAuth.names)) socket.destroy();
    });
  }

  /** New connections get the new certificate; open ones are not disturbed. */
  useCertificate({ cert, key }: { cert: string; key: string }): void {
    this.server.setSecureContext({ ...this.context(), cert, key });
  }

  private context(): SecureContextOptions {
    return { minVersion: 'TLSv1.2', ca: this.clientAuth?.ca };
  }
}

/** A burst overflows Node's default of 511, and the client then tries again a second later. */
const BACKLOG = 4096;
const LONGEST_CALL = timeToAnswer(LONGEST_TIMEOUT) + SECOND;

/** Returns the port, which the system picks when given 0. */
export async function listen(
  server: HttpServer,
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
export async function close(server: HttpServer, patience = LONGEST_CALL): Promise<void> {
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
