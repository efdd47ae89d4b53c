import { messageOf } from '../common/errors';
import type { Log } from '../common/log';
import { backoff, SECOND, sleep } from '../common/time';
import type { Api } from './api';

/** Calls back whenever one named object may have changed. */
export async function watchChanges(api: Api, collection: string, name: string, onChange: () => void, log: Log, stopping: AbortSignal): Promise<void> {
  let seen: string | undefined;
  let failures = 0;
  while (!stopping.aborted) {
    try {
      // With no version at all, the API server waits for its cache to prove itself current, which fails on an older etcd.
      const query = { fieldSelector: `metadata.name=${name}`, resourceVersion: '0' };
      for await (const { type, object } of api.watch(collection, query, stopping)) {
        if (type === 'BOOKMARK' || object.metadata.resourceVersion === seen) continue;
        seen = object.metadata.resourceVersion;
        onChange();
      }
      failures = 0;
    } catch (error) {
      if (!stopping.aborted) log.warn({ collection, cause: messageOf(error) }, 'lost a watch');
      await sleep(backoff(failures++, 10 * SECOND), stopping);
    }
  }
}
