import { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Socket } from 'node:net';
import type { SecureContextOptions, TLSSocket } from 'node:tls';
import type { Express } from 'express';
import { SECOND } from '../../util/time';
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
