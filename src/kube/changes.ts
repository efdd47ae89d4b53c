import { backoff, SECOND, sleep } from '../common/time';
import type { Api } from './api';

/** Calls back whenever one named object may have changed. Faults are retried in silence: the caller also has a timer. */
export async function watchChanges(api: Api, collection: string, name: string, onChange: () => void, stopping: AbortSignal): Promise<void> {
  let seen: string | undefined;
  let failures = 0;
  while (!stopping.aborted) {
    try {
      for await (const { type, object } of api.watch(collection, { fieldSelector: `metadata.name=${name}` }, stopping)) {
        if (type === 'BOOKMARK' || object.metadata.resourceVersion === seen) continue;
        seen = object.metadata.resourceVersion;
        onChange();
      }
      failures = 0;
    } catch {
      await sleep(backoff(failures++, 10 * SECOND), stopping);
    }
  }
}
