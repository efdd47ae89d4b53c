/**
 * A message for a Slack incoming webhook. Slack shows `blocks`, whose plain text it does not parse.
 * Compatible servers such as Mattermost show `text` instead and always parse it, so there the same
 * words stand in a code block.
 */
import type { Verdict } from '../../model/decision';
import { describeObject } from '../../model/objects';
import { printable, truncate } from '../../util/text';
import { DAY, formatTime, SECOND } from '../../util/time';
import type { StoredDecision } from '../stored-decision';
import type { MessageFormat } from './receiver';

// With these, a decision fits Slack's 3,000 characters for a block, and a whole message fits
// Mattermost's 16,383 for a post.
const MAX_NAME = 200;
const MAX_SENTENCE = 600;
const DECISIONS_PER_MESSAGE = 8;

const DEEDS: Record<Verdict, string> = {
  allow: 'allowed',
  warn: 'warned about',
  restore: 'restored metadata in',
  refuse: 'refused',
  'would-restore': 'would have restored metadata in',
  'would-refuse': 'allowed, but would have refused,',
  retry: 'asked for a retry of',
};

/** An `@` inside a word is left alone, because many user names are mail addresses. */
const MENTION_SIGN = /(?<![\p{L}\p{N}])@/gu;

/** Users choose this text, so it must not mention, link, start a line or end the code block. */
function inert(text: string, length: number): string {
  const escaped = printable(text)
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('`', "'")
    .replaceAll('://', '[:]//')
    .replace(MENTION_SIGN, '[@]');
  return truncate(escaped, length);
}

function headline({ verdict, rule, operation, object }: StoredDecision): string {
  const target = inert(describeObject(object), MAX_NAME);
  if (rule === 'override-set') return `An override was set on ${target}`;
  const request = operation === 'DELETE' ? 'a delete' : 'an update';
  const circumstance = rule === 'override' ? ' under an override' : '';
  return `release-guard ${DEEDS[verdict]} ${request} of ${target}${circumstance}`;
}

/** A notification can be late, after an outage, so it always says when. */
function when({ count, firstSeen, lastSeen }: StoredDecision): string {
  const last = formatTime(Date.parse(lastSeen));
  if (count === 1) return last;
  return `${count} times from ${formatTime(Date.parse(firstSeen))} to ${last}`;
}

function describe(decision: StoredDecision): string {
  const { id, user, rule, message, reason } = decision;
  const lines = [
    headline(decision),
    `User: ${inert(user, MAX_NAME)}`,
    `Why: ${inert(message, MAX_SENTENCE)} (rule ${rule})`,
    ...(reason ? [`Reason given: ${inert(reason, MAX_SENTENCE)}`] : []),
    `When: ${when(decision)}`,
    `Details: release-guard audit ${id}`,
  ];
  return lines.join('\n');
}

function messageOf(texts: string[]): object {
  return {
    text: ['```', texts.join('\n\n'), '```'].join('\n'),
    blocks: texts.map((text) => ({
      type: 'section',
      text: { type: 'plain_text', text, emoji: false },
    })),
    unfurl_links: false,
    unfurl_media: false,
  };
}

export const SLACK: MessageFormat = {
  contentType: 'application/json; charset=utf-8',
  decisionsPerMessage: DECISIONS_PER_MESSAGE,
  // Slack takes one message a second from a webhook.
  pause: SECOND,
  body: (decisions) => messageOf(decisions.map(describe)),
  sealBody: (seal) =>
    messageOf([`A seal of the audit trail, for audit --verify --seal:\n${JSON.stringify(seal)}`]),
  // People read this channel.
  timeBetweenSeals: DAY,
};
