/**
 * Jest's own runner, except that each file with Argo CD or a node goes to a second jest in a
 * network namespace that has only loopback. Its result comes back, and counts like that of any
 * other file.
 */
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const { existsSync, mkdtempSync, readFileSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { default: TestRunner } = require('jest-runner');
const { require: requireTypeScript } = require('tsx/cjs/api');

/** Without a namespace the file runs here, where it is skipped, or fails in CI. */
function goesToNamespace({ path }) {
  const needsOne = /\/(cluster|full)\/(argo-cd|node)\.test\.ts$/.test(path);
  return needsOne && !process.env.NO_NAMESPACE && !process.env.NAMESPACE_RESULT_FILE;
}

async function runInNamespace({ path, context }, { testNamePattern }) {
  const { loopbackOnlyPrefix } = requireTypeScript('../../sandbox/loopback-only.ts', __filename);
  const [command, ...prefix] = loopbackOnlyPrefix();
  const jest = [
    process.execPath,
    require.resolve('jest/bin/jest'),
    `--reporters=${require.resolve('./result-reporter.js')}`,
    // These tests mostly wait for Argo CD.
    '--maxConcurrency=8',
    ...(testNamePattern ? [`--testNamePattern=${testNamePattern}`] : []),
    ...context.config.testMatch.map((pattern) => `--testMatch=${pattern}`),
    '--runTestsByPath',
    path,
  ];
  const folder = mkdtempSync(join(tmpdir(), 'release-guard-result-'));
  const resultFile = join(folder, 'result.json');
  try {
    const child = spawn(command, [...prefix, ...jest], {
      cwd: context.config.rootDir,
      env: { ...process.env, NAMESPACE_RESULT_FILE: resultFile },
      stdio: ['ignore', 2, 2],
    });
    const [code] = await once(child, 'close');
    if (!existsSync(resultFile)) throw new Error(`jest exited with ${code} and left no result`);
    return JSON.parse(readFileSync(resultFile, 'utf8'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

module.exports = class Runner extends TestRunner {
  #listeners = new Map();

  // The base class keeps its emitter private.
  on(event, listener) {
    this.#listeners.set(event, listener);
    return super.on(event, listener);
  }

  #emit(event, ...details) {
    return this.#listeners.get(event)?.(details);
  }

  async runTests(tests, watcher, options) {
    const ordinary = tests.filter((test) => !goesToNamespace(test));
    await super.runTests(ordinary, watcher, options);
    for (const test of tests.filter(goesToNamespace)) {
      if (watcher.isInterrupted()) return;
      await this.#emit('test-file-start', test);
      await runInNamespace(test, this._globalConfig).then(
        (result) => this.#emit('test-file-success', test, result),
        (error) => this.#emit('test-file-failure', test, error),
      );
    }
  }
};
