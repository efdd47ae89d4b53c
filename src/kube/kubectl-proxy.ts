/** Lets kubectl log in. It serves the API on a socket in a folder that only this user can enter. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { get, type IncomingMessage } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { UserError } from '../util/errors';
import type { Route } from './login';

/**
 * Descriptor 3 is a pipe from this process, so it closes however this process ends, even by
 * SIGKILL. A line on it says that kubectl ended first, and its pid may be another's by now.
 * kubectl ignores Ctrl-C, because `dev` still needs it then, to remove its hooks.
 */
const RUN_UNTIL_PIPE_CLOSES = `
trap '' INT HUP
(trap '' TERM; read -r _ <&3 || kill $$; command -p rm -r "$0") >/dev/null 2>&1 &
command -v kubectl >/dev/null || exit 127
exec kubectl "$@" 3<&-`;
const NOT_FOUND = 127;

function failure(code: unknown, context: string): UserError {
  if (code !== NOT_FOUND) return new UserError(`kubectl could not log in to "${context}"`);
  return new UserError(
    `the context "${context}" needs kubectl, which is not on PATH. By itself, release-guard logs ` +
      'in only with a token or a client certificate, to a server whose authority is named, and ' +
      'with no proxy. Install kubectl, or use a kubeconfig of that kind.',
  );
}

/** kubectl runs a plugin at the first request. This one has no time limit, as a person is slow. */
async function logIn(socketPath: string, context: string): Promise<void> {
  const request = get({ socketPath, path: '/version', agent: false });
  const [response] = (await once(request, 'response')) as [IncomingMessage];
  const body = await text(response);
  // The API server's own errors are JSON. Those of the proxy are plain text.
  const isFromProxy = response.statusCode === 500 && !body.startsWith('{');
  if (isFromProxy) throw new UserError(`kubectl could not reach "${context}": ${body.trim()}`);
}

/** Returns the `route` of a login. kubectl starts at its first call, and again if it has ended. */
export function throughKubectl(context: string, flags: string[]): () => Promise<Route> {
  let running: Promise<Route> | undefined;

  async function start(): Promise<Route> {
    const folder = mkdtempSync(join(tmpdir(), 'release-guard-'));
    const socketPath = join(folder, 'api');
    const args = [
      'proxy',
      `--unix-socket=${socketPath}`,
      // The filter keeps web pages away from a port. No page can reach a socket.
      '--disable-filter',
      '--append-server-path',
      `--context=${context}`,
      ...flags,
    ];
    // A plugin may prompt on a terminal. Input from a pipe is the command's own.
    const input = process.stdin.isTTY ? 'inherit' : 'ignore';
    const kubectl = spawn('/bin/sh', ['-c', RUN_UNTIL_PIPE_CLOSES, folder, ...args], {
      env: process.env,
      stdio: [input, 'pipe', 'inherit', 'pipe'],
    });
    const ended = once(kubectl, 'exit').then(([code]) => {
      running = undefined;
      (kubectl.stdio[3] as Writable).end('ended\n');
      throw failure(code, context);
    });
    try {
      // It prints one line, when it listens.
      await Promise.race([once(kubectl.stdout as Readable, 'data'), ended]);
      await logIn(socketPath, context);
    } catch (error) {
      kubectl.kill();
      throw error;
    }
    return { base: 'http://localhost', socketPath };
  }

  return () => (running ??= start());
}
