import type { ServerResponse } from 'node:http';
import express, { type Express } from 'express';
import type { AdmissionResponse } from '../response';
import { MalformedReview, parseReview, type Review } from '../review';
import { messageOf } from '../../util/errors';
import type { Log } from '../../util/log';
import { type Body, BodyReader, HttpError, parseBody } from './body';

export type Route = 'validate' | 'mutate' | 'stamp';
export type Handler = (review: Review) => AdmissionResponse | Promise<AdmissionResponse>;

export interface RouteParts {
  handlers: Record<Route, Handler>;
  /** While true, each answer asks the API server to take its next request elsewhere. */
  isDraining(): boolean;
  /** Called between judging and answering, so that no client hears of a decision before it is logged. */
  beforeAnswering(): void;
  observe(route: Route, status: number, seconds: number): void;
  log: Log;
}

interface Call {
  route: Route;
  body: Body;
  response: ServerResponse;
  startedAt: number;
}

interface Answer {
  status: number;
  json: string;
}

function reviewed(response: AdmissionResponse): Answer {
  return {
    status: 200,
    json: `{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":${JSON.stringify(response)}}`,
  };
}

function failed(status: number, error: string): Answer {
  return { status, json: JSON.stringify({ error }) };
}

/**
 * Takes the calls that arrived in one turn of the event loop, judges them all, and then answers them all.
 * They share one write to the log, and each step runs with warm caches. A lone call waits for nothing.
 */
class Dispatcher {
  private waiting: Call[] = [];

  constructor(private readonly parts: RouteParts) {}

  add(call: Call): void {
    if (this.waiting.push(call) === 1) setImmediate(() => this.run());
  }

  send(response: ServerResponse, { status, json }: Answer): void {
    const headers = [
      'content-type',
      'application/json',
      'content-length',
      String(Buffer.byteLength(json)),
    ];
    response
      .writeHead(status, this.parts.isDraining() ? [...headers, 'connection', 'close'] : headers)
      .end(json);
  }

  private run(): void {
    const judged = this.waiting.map((call) => ({ call, answer: this.judge(call) }));
    this.waiting = [];
    for (const { call, answer } of judged) {
      if (answer instanceof Promise) void answer.then((settled) => this.finish(call, settled));
      else this.finish(call, answer);
    }
  }

  private judge({ route, body }: Call): Answer | Promise<Answer> {
    try {
      const result = this.parts.handlers[route](parseReview(parseBody(body)));
      return result instanceof Promise
        ? result.then(reviewed).catch((error: unknown) => this.explain(route, error))
        : reviewed(result);
    } catch (error) {
      return this.explain(route, error);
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

  private finish({ route, response, startedAt }: Call, answer: Answer): void {
    this.parts.beforeAnswering();
    this.send(response, answer);
    this.parts.observe(route, answer.status, (performance.now() - startedAt) / 1000);
  }
}

export function admissionApp(parts: RouteParts): Express {
  const bodies = new BodyReader();
  const dispatcher = new Dispatcher(parts);
  const app = express().disable('x-powered-by');
  for (const route of ['validate', 'mutate', 'stamp'] as const) {
    app.post(`/${route}`, (request, response) => {
      const startedAt = performance.now();
      bodies.read(request, (body) => dispatcher.add({ route, body, response, startedAt }));
    });
  }
  app.use((_request, response) =>
    dispatcher.send(
      response,
      failed(404, 'POST an AdmissionReview to /validate, /mutate or /stamp'),
    ),
  );
  return app;
}
