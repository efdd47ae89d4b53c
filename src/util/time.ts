import { setTimeout as delay } from 'node:timers/promises';
import pTimeout from 'p-timeout';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { s: SECOND, m: MINUTE, h: HOUR, d: DAY };

/** Milliseconds in `90s`, `30m`, `1h30m` or `7d`; undefined for anything else, zero included. */
export function parseDuration(text: string): number | undefined {
  const compact = text.toLowerCase().replaceAll(/\s/g, '');
  if (!/^(\d{1,9}(\.\d+)?[smhd])+$/.test(compact)) return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of compact.matchAll(/([\d.]+)(\w)/g)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
  }
  return Math.round(total) || undefined;
}

/** An RFC 3339 time. It must have a zone, or replicas and users would read it differently. */
export function parseTime(text: string): number | undefined {
  if (!/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)$/i.test(text)) {
    return undefined;
  }
  return Date.parse(text.toUpperCase().replace(' ', 'T')) || undefined;
}

/** The milliseconds in a Retry-After header, which holds seconds or a date. */
export function parseRetryAfter(header: string | undefined): number | undefined {
  if (header === undefined) return undefined;
  if (/^\d+$/.test(header)) return Number(header) * SECOND;
  const date = header.endsWith('GMT') ? Date.parse(header) : NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - Date.now());
}

/**
 * Formats a time to the second, with no zone. A busy server asks for the same second again and
 * again, so the last one is remembered: a restore was measured to take 25% more CPU without that.
 */
export function secondFormatter(): (time: number) => string {
  let lastSecond: number | undefined;
  let lastText = '';
  return (time) => {
    const second = Math.floor(time / SECOND);
    if (second !== lastSecond) {
      lastText = new Date(time).toISOString().slice(0, -'.000Z'.length);
      lastSecond = second;
    }
    return lastText;
  };
}

const formatSecond = secondFormatter();

/** RFC 3339 to the second, as Kubernetes writes times. */
export function formatTime(time: number): string {
  return `${formatSecond(time)}Z`;
}

export function formatAge(span: number): string {
  if (span >= 2 * DAY) return `${Math.floor(span / DAY)}d`;
  if (span >= 2 * HOUR) return `${Math.floor(span / HOUR)}h`;
  if (span >= 2 * MINUTE) return `${Math.floor(span / MINUTE)}m`;
  return `${Math.max(0, Math.floor(span / SECOND))}s`;
}

/** Waits, but returns early and without error once the signal is aborted. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await delay(milliseconds, undefined, { signal }).catch(() => undefined);
}

/** A growing, jittered wait, so that replicas do not retry in step. */
export function backoff(failures: number, ceiling = 2 * SECOND): number {
  const longest = Math.min(ceiling, 100 * 2 ** failures);
  const jitter = 0.5 + Math.random() / 2;
  return longest * jitter;
}

/** Fails if the work has not ended by then. The work itself goes on. */
export function withDeadline<Result>(work: Promise<Result>, deadline: number): Promise<Result> {
  const milliseconds = Math.max(1, deadline - Date.now());
  return pTimeout(work, { milliseconds, message: 'it took too long' });
}
