import { messageOf } from '../util/errors';
import type { Log } from '../util/log';
import type { KubeObject } from '../model/objects';
import { backoff, SECOND, sleep } from '../util/time';
import type { Api, WatchEvent } from './api';

/** Follows one watch to its end, and returns the version from which the next should start. */
async function followEvents(
  events: AsyncIterable<WatchEvent<KubeObject>>,
  startVersion: string | undefined,
  onChange: () => void,
): Promise<string | undefined> {
  let resourceVersion = startVersion;
  for await (const { type, object } of events) {
    resourceVersion = object.metadata.resourceVersion;
    if (type !== 'BOOKMARK') onChange();
  }
  return resourceVersion;
}

/** Calls back whenever one named object may have changed. */
export async function watchChanges(
  api: Api,
  collection: string,
  name: string,
  onChange: () => void,
  log: Log,
  stopping: AbortSignal,
): Promise<void> {
  const fieldSelector = `metadata.name=${name}`;
  let resourceVersion: string | undefined;
  let failures = 0;
  while (!stopping.aborted) {
    try {
      if (resourceVersion === undefined) {
        // A watch that starts from no version needs a feature that an older etcd lacks.
        resourceVersion = (
          await api.call('GET', collection, { query: { fieldSelector }, metadataOnly: 'list' })
        ).metadata.resourceVersion;
        onChange();
      }
      const events = api.watch(collection, { fieldSelector, resourceVersion }, stopping);
      resourceVersion = await followEvents(events, resourceVersion, onChange);
      failures = 0;
    } catch (error) {
      resourceVersion = undefined;
      if (!stopping.aborted) log.warn({ collection, cause: messageOf(error) }, 'lost a watch');
      await sleep(backoff(failures++, 10 * SECOND), stopping);
    }
  }
}
