import { until } from '../../sandbox/processes';
import { configMap, marks } from './objects';

/** Outside every stage, so that a sentinel is on no scenario's trail. */
const CONFIG_MAPS = '/api/v1/namespaces/default/configmaps';

let sentinels = 0;

/**
 * Returns once the guard's log holds every decision that the guard has made so far.
 *
 * The log comes through a pipe, a moment behind the responses, but in order. So this causes one
 * more decision and waits for that. It is a transfer between two releases that do not exist, which
 * is allowed and reported in every mode. A transfer also passes the barrier, so it does not
 * overtake a request that is waiting there after its client was killed.
 */
export async function awaitSentinel({ plane, guard }) {
  sentinels += 1;
  const name = `sentinel-${sentinels}`;
  await plane.must('POST', CONFIG_MAPS, configMap(name, marks('sentinel-from', 'default')));
  await plane.must('PATCH', `${CONFIG_MAPS}/${name}`, {
    metadata: marks('sentinel-to', 'default'),
  });
  await until(`${name} in the guard's log`, () =>
    guard.decisions.some(({ object }) => object.name === name),
  );
}
