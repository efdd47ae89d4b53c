import type { ServerResponse } from 'node:http';
import express, { type Express, type Request } from 'express';
import { PLAIN } from '../hooks/secrets';
import type { AdmissionResponse } from '../response';
import { MalformedReview, parseReview, type Review } from '../review';
import { timeoutIn } from '../time-to-answer';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { SECOND } from '../../util/time';
import { type Body, BodyReader, HttpError, parseBody } from './body';

const ROUTES = ['validate', 'mutate', 'stamp', 'grace', 'probe'] as const;
export type Route = (typeof ROUTES)[number];
/** `timeout` is how long the API server waits for the answer. */
export type Handler = (
  review: Review,
  timeout: number,
) => AdmissionResponse | Promise<AdmissionResponse>;

export interface RouteParts {
  handlers: Record<Route, Handler>;
  /** Tells by the secret in its path whether a call is the API server's. */
  hooks: {
    accepts(secret: string): boolean;
    acceptsOnRereading(secret: string): Promise<boolean>;
  };
  countUnauthenticated(): void;
  /** While true, each answer asks the API server to take its next request elsewhere. */
  isDraining(): boolean;
  /** Writes the held log lines, so that no client hears of a decision before it is logged. */
  beforeAnswering(): void;
  observe(route: Route, status: number, seconds: number): void;
  log: Log;
}

interface Call {
  route: Route;
  body: Body;
  timeout: number;
  response: ServerResponse;
  startedAt: number;
}

interface Answer {
  status: number;
  json: string;
}

/**
 * The envelope is joined by hand, and `send` gives Node its headers as a flat array. Without the
 * two, a restore was measured to take 21% more CPU.
 */
function reviewed(response: AdmissionResponse): Answer {
  const type = '"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview"';
  return { status: 200, json: `{${type},"response":${JSON.stringify(response)}}` };
}

function failed(status: number, error: string): Answer {
  return { status, json: JSON.stringify({ error }) };
}

/**
 * Takes the calls that arrived in one turn of the event loop, judges them all, and then answers
 * them all, after one write to the log. A lone call waits for nothing, and a call that waits for
 * the cluster is answered later, without holding up the others.
 *
 * Without batches, a prune was measured to take 22% more CPU, and a restore 30% more.
 */
class Dispatcher {
  private arrived: Call[] = [];
  private judged: { call: Call; answer: Answer }[] = [];

  constructor(private readonly parts: RouteParts) {}

  add(call: Call): void {
    // An immediate runs once Node has read from every socket that was ready in this turn.
    if (this.arrived.length === 0) setImmediate(() => this.judgeArrived());
    this.arrived.push(call);
  }

  send(response: ServerResponse, { status, json }: Answer): void {
    const length = String(Buffer.byteLength(json));
    const headers = ['content-type', 'application/json', 'content-length', length];
    if (this.parts.isDraining()) headers.push('connection', 'close');
    response.writeHead(status, headers).end(json);
  }

  private judgeArrived(): void {
    const calls = this.arrived;
    this.arrived = [];
    for (const call of calls) {
      void this.judge(call).then((answer) => this.collect(call, answer));
    }
  }

  private async judge({ route, body, timeout }: Call): Promise<Answer> {
    try {
      const review = parseReview(parseBody(body));
      return reviewed(await this.parts.handlers[route](review, timeout));
    } catch (error) {
      return this.explain(route, error);
    }
  }

  private collect(call: Call, answer: Answer): void {
    // This runs in a promise callback, and Node runs all of those that are due before the next
    // tick. By then, every call that needs no waiting has been collected.
    if (this.judged.length === 0) process.nextTick(() => this.answerJudged());
    this.judged.push({ call, answer });
  }

  private answerJudged(): void {
    const batch = this.judged;
    this.judged = [];
    this.parts.beforeAnswering();
    for (const { call, answer } of batch) {
      this.send(call.response, answer);
      const seconds = (performance.now() - call.startedAt) / SECOND;
      this.parts.observe(call.route, answer.status, seconds);
    }
  }

  /** An HTTP error, unlike a refusal, leaves the outcome to the hook's failurePolicy. */
  private explain(route: Route, error: unknown): Answer {
    if (error instanceof HttpError) return failed(error.status, error.message);
    if (error instanceof MalformedReview) return failed(400, error.message);
    this.parts.log.error(
      { route, cause: messageOf(error), stack: (error as Error).stack },
      'could not judge a request',
    );
    return failed(500, 'release-guard could not judge the request; see its log');
  }
}

export function admissionApp(parts: RouteParts): Express {
  const bodies = new BodyReader();
  const dispatcher = new Dispatcher(parts);
  const app = express().disable('x-powered-by');
  const take = (route: Route, request: Request, response: ServerResponse): void => {
    const startedAt = performance.now();
    const timeout = timeoutIn(request.url);
    bodies.read(request, (body) => dispatcher.add({ route, body, timeout, response, startedAt }));
  };
  const refuse = (response: ServerResponse): void => {
    parts.countUnauthenticated();
    dispatcher.send(response, failed(403, 'release-guard answers only the API server'));
  };
  for (const route of ROUTES) {
    // No secret has a %, and express would fail on one that it cannot decode.
    app.post(new RegExp(`^/${route}(?:/([^%]*))?$`), (request, response) => {
      const secret = request.params[0] ?? PLAIN;
      if (parts.hooks.accepts(secret)) return take(route, request, response);
      void parts.hooks.acceptsOnRereading(secret).then((isAccepted) => {
        if (isAccepted) take(route, request, response);
        else refuse(response);
      });
    });
  }
  app.use((_request, response) =>
    dispatcher.send(
      response,
      failed(404, 'POST an AdmissionReview to /validate, /mutate, /stamp or /grace'),
    ),
  );
  return app;
}
