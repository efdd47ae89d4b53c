import { watchChanges } from '../../src/kube/list-watch';
import { SECOND } from '../../src/util/time';
import { elapse, settle, useFakeTime, useStopping } from '../support/fake-time';
import { memoryLog } from '../support/memory-log';
import { ScriptedApi } from '../support/scripted-api';

useFakeTime();
const stopping = useStopping();

const secret = (name) => ({ metadata: { namespace: 'guard', name } });

async function watching(api = new ScriptedApi()) {
  const onChange = jest.fn();
  const log = memoryLog();
  const collection = '/api/v1/namespaces/guard/secrets';
  api.put('secrets', secret('tls'));
  const ended = watchChanges(api, collection, 'tls', onChange, log, stopping.signal());
  await settle();
  return { api, onChange, log, ended };
}

test('it calls back at the start, from a list that carries no data', async () => {
  const { api, onChange } = await watching();
  expect(onChange).toHaveBeenCalledTimes(1);
  expect(api.sent({ method: 'LIST' })).toMatchObject([{ metadataOnly: 'list' }]);
});

test.each([
  ['a write', 1, (api) => api.put('secrets', secret('tls'))],
  ['a delete', 1, (api) => api.remove('secrets', secret('tls'))],
  ['an expired watch, which may have hidden a write', 1, (api) => api.endWatches(410)],
  ['a write to another object', 0, (api) => api.put('secrets', secret('other'))],
  ['a bookmark', 0, (api) => api.sendBookmarks()],
  ['a watch that timed out', 0, (api) => api.endWatches()],
])('after %s it calls back %i times', async (_name, times, happen) => {
  const { api, onChange } = await watching();
  onChange.mockClear();
  happen(api);
  await elapse(SECOND);
  expect(onChange).toHaveBeenCalledTimes(times);
  expect(api.openWatches).toBe(1);
});

test('it backs off during an outage, names the cause, and recovers', async () => {
  const api = new ScriptedApi();
  const recover = api.fail({}, 503, Infinity);
  const { onChange, log } = await watching(api);
  await elapse(60 * SECOND);
  expect(api.requests.length).toBeLessThan(25);
  expect(log.problems()[0]).toMatchObject({ cause: 'scripted 503' });
  expect(onChange).not.toHaveBeenCalled();
  recover();
  await elapse(10 * SECOND);
  expect(onChange).toHaveBeenCalledTimes(1);
});

test('it ends quietly when it is stopped', async () => {
  const { api, log, ended } = await watching();
  stopping.stop();
  await ended;
  expect(api.openWatches).toBe(0);
  expect(log.problems()).toEqual([]);
});
