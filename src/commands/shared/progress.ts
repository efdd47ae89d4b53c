import { SECOND } from '../../util/time';

export type Progress = (text: string) => void;

const CLEAR_LINE = '\r\x1b[K';

/**
 * Shows how the work is getting on. On a terminal one line is rewritten. Elsewhere a line is added
 * every few seconds, so quick work prints nothing.
 */
export async function withProgress<Result>(
  work: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  let latest = 'Asking the cluster';
  const timer = stderr.isTTY
    ? setInterval(() => stderr.write(`${CLEAR_LINE}${latest}...`), 200)
    : setInterval(() => stderr.write(`${latest}...\n`), 3 * SECOND);
  try {
    return await work((text) => {
      latest = text;
    });
  } finally {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write(CLEAR_LINE);
  }
}
