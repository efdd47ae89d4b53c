import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import { SECOND } from '../util/time';
import type { Api } from './api';
import { type Follower, ListWatch } from './list-watch';

/** Calls back whenever one named object may have changed. */
export function watchChanges(
  api: Api,
  collection: string,
  name: string,
  onChange: () => void,
  log: Log,
  stopping: AbortSignal,
): Promise<void> {
  const query = { fieldSelector: `metadata.name=${name}` };
  const follower: Follower = {
    path: collection,
    query,
    async load() {
      const { metadata } = await api.call('GET', collection, { query, metadataOnly: 'list' });
      onChange();
      return BigInt(metadata.resourceVersion ?? 0);
    },
    accept: onChange,
  };
  const watch = new ListWatch(api, follower, {
    maxBackoff: 10 * SECOND,
    onLost: (error) => log.warn({ collection, cause: messageOf(error) }, 'lost a watch'),
  });
  return watch.run(stopping);
}
