/** CloudEvents 1.0 in structured mode, where the body is the whole event. */
import { randomUUID } from 'node:crypto';
import { GUARD } from '../../model/names';
import { objectKey } from '../../model/objects';
import { printable } from '../../util/text';
import type { StoredDecision } from '../stored-decision';
import type { MessageFormat } from './receiver';

function envelopeOf(type: string): object {
  // Receivers discard an id that they have seen, so a decision's own would hide its repeats.
  const id = randomUUID();
  const datacontenttype = 'application/json';
  return {
    specversion: '1.0',
    id,
    source: GUARD,
    type: `io.release-guard.${type}`,
    datacontenttype,
  };
}

function eventOf(decision: StoredDecision): object {
  return {
    ...envelopeOf(`decision.${decision.verdict}`),
    // CloudEvents allows no control character in an attribute.
    subject: printable(objectKey(decision.object)),
    time: decision.lastSeen,
    data: decision,
  };
}

export const CLOUD_EVENTS: MessageFormat = {
  contentType: 'application/cloudevents+json; charset=utf-8',
  // Batches are an optional part of the standard, so a receiver need not take them.
  decisionsPerMessage: 1,
  pause: 0,
  body: ([decision]: [StoredDecision]) => eventOf(decision),
  sealBody: (seal) => ({ ...envelopeOf('seal'), time: seal.at, data: seal }),
  timeBetweenSeals: 0,
};
