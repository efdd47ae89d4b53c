import type { ServerResponse } from 'node:http';
import express, { type Express, type RequestHandler } from 'express';
import type { AdmissionResponse } from '../admission/response';
import { MalformedReview, parseReview, type Review } from '../admission/review';
import { messageOf } from '../common/errors';
import type { Log } from '../common/log';
import { BodyReader, HttpError } from './body';

export type Route = 'validate' | 'mutate' | 'stamp';
export type Handler = (review: Review) => AdmissionResponse | Promise<AdmissionResponse>;

export interface RouteParts {
  handlers: Record<Route, Handler>;
  /** False until the first load: an empty ledger would let everything through. */
  isLoaded(): boolean;
  /** While true, each answer asks the API server to take its next request elsewhere. */
  isDraining(): boolean;
  observe(route: Route, status: number, seconds: number): void;
  log: Log;
}

export function admissionApp(parts: RouteParts): Express {
  const bodies = new BodyReader();

  function send(response: ServerResponse, status: number, body: object): void {
    const json = JSON.stringify(body);
    const headers = ['content-type', 'application/json', 'content-length', String(Buffer.byteLength(json))];
    response.writeHead(status, parts.isDraining() ? [...headers, 'connection', 'close'] : headers).end(json);
  }

  const serve = (route: Route): RequestHandler => (request, response) => {
    const startedAt = performance.now();
    const finish = (status: number, body: object): void => {
      send(response, status, body);
      parts.observe(route, status, (performance.now() - startedAt) / 1000);
    };
    const answer = (result: AdmissionResponse): void => finish(200, { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: result });
    // An HTTP error, unlike a refusal, leaves the outcome to the hook's failurePolicy.
    const fail = (error: unknown): void => {
      if (error instanceof HttpError) return finish(error.status, { error: error.message });
      if (error instanceof MalformedReview) return finish(400, { error: error.message });
      parts.log.error({ route, cause: messageOf(error), stack: (error as Error).stack }, 'could not judge a request');
      finish(500, { error: 'release-guard could not judge the request; see its log' });
    };
    bodies.read(request, (error, body) => {
      if (error) return fail(error);
      try {
        const review = parseReview(body);
        if (route !== 'stamp' && !parts.isLoaded()) throw new HttpError(503, 'release-guard is still loading the release records');
        const result = parts.handlers[route](review);
        if (result instanceof Promise) result.then(answer).catch(fail);
        else answer(result);
      } catch (thrown) {
        fail(thrown);
      }
    });
  };

  const app = express().disable('x-powered-by');
  for (const route of ['validate', 'mutate', 'stamp'] as const) app.post(`/${route}`, serve(route));
  app.use((_request, response) => send(response, 404, { error: 'POST an AdmissionReview to /validate, /mutate or /stamp' }));
  return app;
}
