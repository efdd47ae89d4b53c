/** Finds, among all that Helm prints, why it failed. */
import { truncate } from '../src/util/text';

/** What Helm and its Kubernetes client log, the API server's warnings among it. */
const LOG_LINE = /^([IWE]\d{4} \d\d:|level=)/;
const MAX_CAUSE_LENGTH = 400;

/** A cancelled Helm works on for a moment, so log lines can follow its error as well. */
export function errorIn(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => !LOG_LINE.test(line));
  return /^Error: .*/ms.exec(lines.join('\n'))?.[0].trim() ?? 'ended without an error message';
}

/** An uninstall says which delete failed, and why, only in the output of `--debug`. */
export function firstFailureIn(debugOutput: string): string {
  const line = debugOutput.split('\n').find((text) => /failed|error/i.test(text));
  return truncate(line ?? debugOutput, MAX_CAUSE_LENGTH);
}
