/**
 * Runs a command in the test's own process, against a cluster in memory. The clock stands at NOW.
 * A run takes over the process's streams, so the tests of one file must not run at once.
 */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { NOW } from './judge';
import { configMap } from './objects';

/** Stands in for `connect`, so that no command can read a kubeconfig. */
export const connect = jest.fn();
jest.doMock('../../src/kube/client', () => ({ connect }));
// An import would be loaded before the line above has run.
const { runCli } = jest.requireActual('../../src/commands/program');

const directory = mkdtempSync(join(tmpdir(), 'commands-'));
afterAll(() => rmSync(directory, { recursive: true }));

export const scratchPath = (name) => join(directory, name);

export function scratchFile(name, content) {
  writeFileSync(scratchPath(name), content);
  return scratchPath(name);
}

/** Returns a function that puts the old value back. */
function replaceStream(name, value) {
  const original = Object.getOwnPropertyDescriptor(process, name);
  Object.defineProperty(process, name, { value, configurable: true });
  return () => Object.defineProperty(process, name, original);
}

function collector(chunks) {
  return new Writable({
    write(chunk, _encoding, done) {
      chunks.push(String(chunk));
      done();
    },
  });
}

/** Without input, standard input is a terminal. */
function inputStream(input) {
  return input === undefined ? { isTTY: true } : Readable.from([Buffer.from(input)]);
}

/** `args` is a list, or a line whose words are split at spaces. The context's namespace is prod. */
export async function cli(args, { cluster, input, runServer, program = 'release-guard' } = {}) {
  connect.mockReset().mockImplementation(() => {
    if (!cluster) throw new Error('this command was expected to need no cluster');
    return { api: cluster, context: 'test-context', defaultNamespace: 'prod' };
  });
  const stdout = [];
  const stderr = [];
  const exit = jest.spyOn(process, 'exit');
  const exited = new Promise((resolve) => exit.mockImplementation(resolve));
  const spies = [
    exit,
    jest.spyOn(Date, 'now').mockReturnValue(NOW),
    jest.spyOn(console, 'log').mockImplementation((line) => stdout.push(`${line}\n`)),
    jest.spyOn(console, 'error').mockImplementation((line) => stderr.push(`${line}\n`)),
  ];
  const restorers = [
    replaceStream('stdin', inputStream(input)),
    replaceStream('stdout', collector(stdout)),
    replaceStream('stderr', collector(stderr)),
  ];
  try {
    const words = Array.isArray(args) ? args : args.split(' ');
    await runCli(['node', program, ...words], runServer);
    await exited;
    return { code: process.exitCode ?? 0, stdout: stdout.join(''), stderr: stderr.join('') };
  } finally {
    process.exitCode = undefined;
    for (const restore of restorers) restore();
    for (const spy of spies) spy.mockRestore();
  }
}

/** Runs the line with `-o json`, and adds the parsed output to the result. */
export async function cliJson(line, options) {
  const result = await cli(`${line} -o json`, options);
  if (!result.stdout) throw new Error(`the command printed nothing: ${result.stderr}`);
  return { ...result, json: JSON.parse(result.stdout) };
}

/** Matches the result of a command that did not work, and said this. */
export const failure = (text) => ({ code: 2, stderr: expect.stringContaining(text) });

/** What the commands take as the sign that the guard is installed. */
export const registration = (namespace = 'release-guard') => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  metadata: { name: 'release-guard', annotations: { 'release-guard.io/namespace': namespace } },
});

export const installedPolicy = (text, namespace = 'release-guard') =>
  configMap('release-guard-policy', { namespace }, { 'policy.yaml': text });

export const storedDecision = (id, fields = {}, guardNamespace = 'release-guard') => ({
  apiVersion: 'release-guard.io/v1',
  kind: 'GuardDecision',
  metadata: { name: id, namespace: guardNamespace },
  spec: {
    schema: 1,
    id,
    operation: 'DELETE',
    rule: 'foreign-owner',
    verdict: 'refuse',
    mode: 'enforce',
    object: { group: '', version: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'x' },
    owner: 'prod/b',
    actor: 'prod/a',
    holders: [],
    user: 'alice',
    message: `the message of ${id}`,
    count: 1,
    firstSeen: '2026-03-01T11:00:00.000Z',
    lastSeen: '2026-03-01T11:00:00.000Z',
    recent: [],
    ...fields,
  },
});
