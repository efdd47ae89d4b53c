import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const running = new Set<ChildProcess>();

process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));

/** The child dies with this process. */
export function launch(command: string, args: string[], options: SpawnOptions): ChildProcess {
  const child = spawn(command, args, options);
  running.add(child);
  child.on('exit', () => running.delete(child));
  return child;
}

export function hasEnded(child: ChildProcess): boolean {
  return child.exitCode !== null || child.signalCode !== null;
}

export async function end(child: ChildProcess, signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
  if (hasEnded(child)) return;
  child.kill(signal);
  await once(child, 'close');
}

/** Makes Ctrl-C and SIGTERM run the exit handlers, which end every child. */
export function exitOnSignals(): void {
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams. */
  output: string;
}

export type Run = Promise<Result> & { child: ChildProcess };

export function run(
  command: string,
  args: string[],
  { input, ...options }: SpawnOptions & { input?: string | Buffer } = {},
): Run {
  const child = launch(command, args, options);
  let stdout = '';
  let stderr = '';
  child.stdout?.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr?.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  child.stdin?.on('error', () => undefined).end(input);
  return Object.assign(
    once(child, 'close').then(([code]) => ({
      code: code as number | null,
      stdout,
      stderr,
      output: stdout + stderr,
    })),
    { child },
  );
}

export async function succeeded(started: Run): Promise<Result> {
  const result = await started;
  if (result.code !== 0)
    throw new Error(
      `${started.child.spawnargs.join(' ')} exited with ${result.code}:\n${result.output}`,
    );
  return result;
}

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Polls until the check gives something truthy, and returns that. */
export async function until<Value>(
  what: string,
  check: () => Value | Promise<Value>,
  timeout = 30_000,
): Promise<NonNullable<Value>> {
  for (const deadline = Date.now() + timeout; Date.now() < deadline; await sleep(50)) {
    const value = await check();
    if (value) return value;
  }
  throw new Error(`gave up after ${timeout / 1000} s waiting for ${what}`);
}
