/** Finds the volumes that have their own policy back, and whose disks have not gone. */
import type { Api } from '../../kube/api';
import { listGraced } from '../../kube/volumes';
import type { Finding } from '../../model/finding';
import { claimRef, type Graced, isRetained, ofClaimsIn, volumeRef } from '../../model/grace';
import { describeObject, kubectlTarget } from '../../model/objects';
import { MINUTE } from '../../util/time';

/** A provisioner that works is done by then. */
const PATIENCE = 2 * MINUTE;

function isOverdue({ volume, grace }: Graced, now: number): boolean {
  const phase = volume.status?.phase;
  const isRecent = now - Date.parse(grace.freedAt ?? '') < PATIENCE;
  return !isRetained(volume) && (phase === 'Failed' || (phase === 'Released' && !isRecent));
}

export async function unfreedVolumes(
  api: Api,
  namespace: string | undefined,
  now: number,
): Promise<Finding[]> {
  const inScope = ofClaimsIn(namespace, await listGraced(api));
  const overdue = inScope.filter((graced) => isOverdue(graced, now));
  return overdue.map(({ volume, grace }) => {
    const ref = volumeRef(volume);
    const cause = volume.status?.message ?? 'its provisioner, or its node, may be gone';
    const subject = `${describeObject(ref)} of ${describeObject(claimRef(grace))}`;
    return {
      type: 'unfreed-volume',
      object: ref,
      releases: [],
      message: `${subject} was freed, but its disk is still there: ${cause}`,
      fix: `kubectl describe ${kubectlTarget(ref)}  # mend its provisioner, or remove the disk`,
    };
  });
}
