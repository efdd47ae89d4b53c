/** The flags that several commands share, and the parsers of their values. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import { isNamespaceName } from '../../model/objects';
import { parseDuration, parseTime } from '../../util/time';

export function port(text: string): number {
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65535) {
    throw new InvalidArgumentError('It must be a number from 0 to 65535.');
  }
  return Number(text);
}

export function duration(text: string): number {
  // `parseDuration` refuses zero, but a flag such as --shutdown-delay may be zero.
  if (/^0s?$/.test(text)) return 0;
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined) {
    throw new InvalidArgumentError('It must be a duration such as 90s, 30m, 12h or 7d.');
  }
  return milliseconds;
}

export function count(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) {
    throw new InvalidArgumentError('It must be a whole number, at least 1.');
  }
  return Number(text);
}

export function time(text: string): number {
  const isBareDate = /^\d{4}-\d\d-\d\d$/.test(text);
  const parsed = parseTime(isBareDate ? `${text}T00:00Z` : text);
  if (parsed === undefined) {
    throw new InvalidArgumentError(
      'It must be a UTC date such as 2026-01-31, ' +
        'or a time with its zone such as 2026-01-31T09:00:00Z.',
    );
  }
  return parsed;
}

/** A time, or a duration back from now. */
export function since(text: string): number {
  const startsWithYear = /^\d{4}-/.test(text);
  return startsWithYear ? time(text) : Date.now() - duration(text);
}

export function reason(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('It must say why.');
  return text.trim();
}

export function namespaceName(text: string): string {
  if (!isNamespaceName(text)) throw new InvalidArgumentError('It must be the name of a namespace.');
  return text;
}

export function repeatable(value: string, earlier: string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

export function durationOption(flags: string, description: string, fallback: string): Option {
  return new Option(flags, description).argParser(duration).default(duration(fallback), fallback);
}

export function withClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use')
    .option('--context <name>', 'the kubeconfig context to use');
}
