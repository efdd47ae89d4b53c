/** Tells the failures that the guard caused from those that Helm has without it. */
import { type Attempt, type Command, isInFlight, wasRefused } from './facts';

export interface GuardFailure {
  time: string;
  release: string;
  command: string;
  error: string;
  /** The objects whose delete a webhook blocked. */
  blocked: string[];
  /** The release was left pending or uninstalling. */
  isStuck: boolean;
}

export interface Failures {
  guardFailures: GuardFailure[];
  /** Helm 3 cannot roll back onto an object that still exists: a documented limit. */
  rollbacksOntoKept: number;
  /** Those that the soak asked for, and those of Helm's own, such as a race between releases. */
  otherFailures: number;
}

/** Helm repeats a delete after a 503, so only the last answer about each object counts. */
function blockedDuring({ release, startedAt, endedAt }: Command, attempts: Attempt[]): string[] {
  const lastOutcomes = new Map<string, Attempt['outcome']>();
  for (const attempt of attempts) {
    const isDuring = attempt.receivedAt >= startedAt && attempt.receivedAt <= endedAt;
    if (isDuring && attempt.release === release) lastOutcomes.set(attempt.name, attempt.outcome);
  }
  return [...lastOutcomes.keys()].filter((name) => lastOutcomes.get(name) === 'blocked');
}

/** Helm 3 fails in the same words on what it left behind itself, which is no doing of the guard. */
function ranIntoKept({ release, error = '', endedAt }: Command, attempts: Attempt[]): boolean {
  const name = /no \w+ with the name "(.*?)" found/.exec(error)?.[1];
  const lastDelete = attempts.findLast(
    (attempt) =>
      attempt.name === name && attempt.release === release && attempt.receivedAt <= endedAt,
  );
  return lastDelete !== undefined && wasRefused(lastDelete);
}

/**
 * An uninstall does not say why it failed, so the audit log has to. Any other command names the
 * webhook, or else went on past the refusal, as Helm 3's upgrade does.
 */
function blamesGuard(error: string, blocked: string[]): boolean {
  if (/release-guard|webhook/.test(error)) return true;
  return blocked.length > 0 && error.includes('failed to delete release');
}

/** A command whose record is deleted under it fails without the guard too. */
function lostItsRecord({ release, startedAt, endedAt }: Command, commands: Command[]): boolean {
  return commands
    .filter((other) => other.release === release && other.deletesLatestRecord)
    .some((other) => other.startedAt > startedAt && other.startedAt < endedAt);
}

export function sortFailures(commands: Command[], attempts: Attempt[]): Failures {
  const failures: Failures = {
    guardFailures: [],
    rollbacksOntoKept: 0,
    otherFailures: 0,
  };
  for (const command of commands) {
    const { release, text, error, startedAt, status } = command;
    if (error === undefined) continue;
    const blocked = blockedDuring(command, attempts);
    if (blamesGuard(error, blocked) && !lostItsRecord(command, commands)) {
      failures.guardFailures.push({
        time: new Date(startedAt).toISOString(),
        release,
        command: text,
        error,
        blocked,
        isStuck: isInFlight(status),
      });
    } else if (ranIntoKept(command, attempts)) {
      failures.rollbacksOntoKept++;
    } else {
      failures.otherFailures++;
    }
  }
  return failures;
}
