/** Finds, among all that Helm prints, why it failed. */
import { truncate } from '../src/util/text';

/** What Helm and its Kubernetes client log, the API server's warnings among it. */
const LOG_LINE = /^([IWE]\d{4} \d\d:|level=)/;
/** Helm logs this for each delete that was answered with 404, as a kept object's is. */
const HARMLESS = /ignoring delete failure/i;
const MAX_CAUSE_LENGTH = 400;

/** A cancelled Helm works on for a moment, so log lines can follow its error as well. */
export function errorIn(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => !LOG_LINE.test(line));
  return /^Error: .*/ms.exec(lines.join('\n'))?.[0].trim() ?? 'ended without an error message';
}

/** An uninstall says which delete failed, and why, only in the output of `--debug`. */
export function firstFailureIn(debugOutput: string): string {
  const lines = debugOutput.split('\n').filter((text) => !HARMLESS.test(text));
  const line = lines.find((text) => /failed|error/i.test(text));
  return truncate(line ?? debugOutput, MAX_CAUSE_LENGTH);
}
