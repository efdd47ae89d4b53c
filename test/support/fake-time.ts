import timers from 'node:timers/promises';
import { NOW } from './judge';

const realSetTimeout = setTimeout;

/** Jest does not fake `node:timers/promises`, so this rebuilds its wait on the global timer. */
function fakeDelay(milliseconds, value, { signal } = {}) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = () => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal?.removeEventListener('abort', abort);
      resolve(value);
    }, milliseconds);
    signal?.addEventListener('abort', abort);
  });
}

/** Starts each test of the file with a clock that stands at NOW until `elapse` moves it. */
export function useFakeTime() {
  let delay;
  beforeEach(() => {
    jest.useFakeTimers({ now: NOW, doNotFake: ['nextTick', 'setImmediate', 'queueMicrotask'] });
    delay = jest.spyOn(timers, 'setTimeout').mockImplementation(fakeDelay);
  });
  afterEach(() => {
    delay.mockRestore();
    jest.useRealTimers();
  });
}

/** Lets the work finish that waits for no timer, file or socket. */
export async function settle() {
  for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
}

export async function elapse(milliseconds) {
  await settle();
  await jest.advanceTimersByTimeAsync(milliseconds);
  await settle();
}

/** Retries an expectation, with the clock still, while files, sockets or key generation finish. */
export async function soon(expectation) {
  for (let attempt = 0; attempt < 2000; attempt++) {
    try {
      return expectation();
    } catch {
      await new Promise((resolve) => realSetTimeout(resolve, 5));
    }
  }
  return expectation();
}

/** A signal for the background loops that a test starts. It is aborted when the test ends. */
export function useStopping() {
  let controller;
  beforeEach(() => {
    controller = new AbortController();
  });
  afterEach(() => controller.abort());
  return { signal: () => controller.signal, stop: () => controller.abort() };
}
