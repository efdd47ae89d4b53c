/** Stops an upgrade that would drop data. Helm stores its intent first, and that is refused. */
import type { Refuse } from '../model/decision';
import { describeObject, isClaim, isVolume, type ObjectRef, kubectlTarget } from '../model/objects';
import { describeRelease, type PartyName } from '../model/party';
import { groupBy } from '../util/groups';
import { summarise } from '../util/text';

/**
 * With `existingClaim`, a chart stops listing its claim and goes on mounting it. That upgrade is
 * honest work, so the claim is kept instead. So is a volume that a claim still names. Reading the
 * text alone can take a comment for a mount, and then too the object is kept.
 */
export function isStillUsed(ref: ObjectRef, manifest: string): boolean {
  if (!isClaim(ref) && !isVolume(ref)) return false;
  const field = isClaim(ref) ? 'claimName' : 'volumeName';
  const uses = manifest.matchAll(new RegExp(`${field}["']?\\s*:\\s*["']?([\\w.-]+)`, 'g'));
  return [...uses].some(([, name]) => name === ref.name);
}

export function stopUpgrade(
  release: PartyName,
  owner: PartyName | undefined,
  objects: ObjectRef[],
): Refuse {
  const names = summarise(objects.map(describeObject));
  const commands = [...groupBy(objects, ({ namespace }) => namespace).values()].map(
    (refs) => `release-guard override ${kubectlTarget(...refs)} --reason 'say why' --for 5m`,
  );
  return {
    action: 'refuse',
    code: 403,
    rule: 'upgrade-stopped',
    message: `this upgrade of ${describeRelease(release)} would delete ${names}`,
    advice: 'Nothing has changed. If that data is meant to go, lift the guard and upgrade again',
    remedy: commands.join(' && '),
    owner,
    actor: release,
    freshness: 'fresh',
  };
}
