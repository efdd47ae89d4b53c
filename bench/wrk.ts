import { run, succeeded } from '../sandbox/processes';
import { program } from '../sandbox/programs';
import { check } from './results';

export interface Load {
  rate: number;
  /** In milliseconds. */
  p99: number;
  max: number;
  requests: number;
}

export async function applyLoad(
  url: string,
  bodiesFile: string,
  expected: string,
  seconds = 2,
): Promise<Load> {
  const { stdout } = await succeeded(
    run(program('wrk'), [
      '-t1',
      '-c25',
      `-d${seconds}s`,
      '--timeout',
      '3s',
      '-s',
      'bench/load.lua',
      url,
      '--',
      bodiesFile,
      expected,
    ]),
  );
  const load = JSON.parse(stdout.slice(stdout.lastIndexOf('{'))) as Load & { failures: number };
  check(
    load.requests > 0 && load.failures === 0,
    `${load.failures} of ${load.requests} from ${url}`,
  );
  return load;
}
