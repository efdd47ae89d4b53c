import { IncomingMessage, ServerResponse } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { SecureContextOptions, TLSSocket } from 'node:tls';
import type { Express } from 'express';
import { SECOND } from '../../util/time';

/** Longer than the API server's own 90 s, so that it is never the guard that closes a connection about to be used. */
const KEEP_ALIVE = 120 * SECOND;
const REQUEST_TIMEOUT = 10 * SECOND;
const MAX_CONNECTIONS = 2000;

export interface ClientAuth {
  ca: string;
  /** The common names that are let in; any if empty. */
  names: string[];
}

/** express swaps the prototype of every request and response, which is slow. These have the right ones from birth. */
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
    this.server.prependListener('secureConnection', (socket: TLSSocket) => {
      if (
        clientAuth?.names.length &&
        !clientAuth.names.includes(String(socket.getPeerCertificate().subject?.CN))
      )
        socket.destroy();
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
