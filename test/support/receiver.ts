/** A real HTTP server on loopback that takes notifications. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** The part of the URL that stands for a credential. */
export const TOKEN = 'T0KEN-do-not-show';

export const accept = (response) => response.end('ok');

export class TestReceiver {
  /** Every request about a decision, in order. */
  posts = [];
  seals = [];
  /** A test replaces this to make the receiver fail or hang. */
  respond = accept;
  port = 0;
  private server = createServer(async (request, response) => {
    const body = JSON.parse(await text(request));
    if (body.type === 'io.release-guard.seal' || body.text?.includes('A seal of')) {
      this.seals.push(body);
      return accept(response);
    }
    const { method, url, headers } = request;
    this.respond(response);
    const isTaken = response.writableEnded && response.statusCode < 300;
    this.posts.push({ method, url, headers, body, isTaken });
  });

  get url() {
    return `http://127.0.0.1:${this.port}/hooks/${TOKEN}`;
  }

  /** The bodies that it answered with success. */
  get taken() {
    return this.posts.filter(({ isTaken }) => isTaken).map(({ body }) => body);
  }

  /** After a `stop`, it comes back on the same port. */
  async start() {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    return this;
  }

  stop() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    return closed;
  }
}
