import type { Api } from '../../kube/api';
import type { LocatedRef } from '../../kube/discovery';
import { mergePatch } from '../../kube/requests';
import { REASON, UNGUARDED_UNTIL } from '../../model/names';
import type { Override } from '../../rules/override';
import { formatTime } from '../../util/time';

export function overrideAnnotations({ until, reason }: Override): object {
  return { [UNGUARDED_UNTIL]: formatTime(until), [REASON]: reason };
}

export async function setOverride(
  api: Api,
  { path }: LocatedRef,
  override: Override,
  onWarning: (warning: string) => void,
): Promise<void> {
  const patch = { metadata: { annotations: overrideAnnotations(override) } };
  await mergePatch(api, path, patch, { metadataOnly: 'object', onWarning });
}

export async function endOverride(api: Api, { path }: LocatedRef): Promise<void> {
  const patch = { metadata: { annotations: { [UNGUARDED_UNTIL]: null, [REASON]: null } } };
  await mergePatch(api, path, patch, { metadataOnly: 'object' });
}
