/** Reports the namespaces and resources of which the registered hooks never hear. */
import { DECISION_GROUP } from '../../../audit/stored-decision';
import { Discovery, type ResourceType } from '../../../kube/discovery';
import { reachesNamespace, reachesResource, resourceName } from '../../../kube/hook-reach';
import { listAll, resourcePath } from '../../../kube/requests';
import { isForEveryKind, type Webhook } from '../../../kube/webhook-configuration';
import { summarise } from '../../../util/text';
import { exemptNamespacesOf } from '../../shared/webhooks';
import { type Installation, ok, type Outcome, skipped } from './check';

/** The table shows this many of each, and `-o json` shows all. */
const SHOWN = 8;

/**
 * Naming these would gain nothing. The hooks' conditions pass over leases, Events and the guard's
 * own objects, and Kubernetes sends no admission configuration to a webhook.
 */
const NEVER_SENT_GROUPS = [
  'coordination.k8s.io',
  'events.k8s.io',
  DECISION_GROUP,
  'admissionregistration.k8s.io',
];

interface Gap {
  name: string;
  /** The hooks that leave it out. */
  hooks: string[];
}

interface Coverage extends Outcome {
  leftOut?: { namespaces: Gap[]; resources: Gap[] };
}

function canBeGuarded({ group, plural, listable }: ResourceType): boolean {
  const isEvent = group === '' && plural === 'events';
  return listable && !isEvent && !NEVER_SENT_GROUPS.includes(group);
}

/** Empty if every hook reaches it. */
function gapFor(name: string, hooks: Webhook[], reaches: (hook: Webhook) => boolean): Gap[] {
  const missing = hooks.filter((hook) => !reaches(hook));
  return missing.length > 0 ? [{ name, hooks: missing.map((hook) => hook.name) }] : [];
}

async function namespaceGaps({ api, hooks }: Installation): Promise<Gap[]> {
  const namespaces = await listAll(api, resourcePath('v1', 'namespaces'), { metadataOnly: 'list' });
  const exemptions = new Map(hooks.map((hook) => [hook, exemptNamespacesOf(hook)]));
  return namespaces.flatMap((namespace) => {
    const { name = '' } = namespace.metadata;
    const reaches = (hook: Webhook): boolean =>
      reachesNamespace(hook, namespace) && !exemptions.get(hook)?.includes(name);
    return gapFor(name, hooks, reaches);
  });
}

async function resourceGaps({ api }: Installation, judging: Webhook[]): Promise<Gap[]> {
  const { types } = await Discovery.load(api);
  return [...types.values()]
    .filter(canBeGuarded)
    .flatMap((type) => gapFor(resourceName(type), judging, (hook) => reachesResource(hook, type)));
}

/** The hooks are named only where some of those that judge still hear of it. */
function describeGap({ name, hooks }: Gap, judging: Webhook[]): string {
  if (judging.every((hook) => hooks.includes(hook.name))) return name;
  const shortNames = hooks.map((hook) => hook.split('.')[0]);
  return `${name} (only for ${shortNames.join(' and ')})`;
}

/** Leaving things out is a choice of the user or of the platform, so it is no failure. */
export async function checkCoverage(installation: Installation): Promise<Coverage> {
  const judging = installation.hooks.filter(isForEveryKind);
  if (judging.length === 0) return skipped('no hook is registered');

  const leftOut = {
    namespaces: await namespaceGaps(installation),
    resources: await resourceGaps(installation, judging),
  };
  const parts = Object.entries(leftOut)
    .filter(([, gaps]) => gaps.length > 0)
    .map(([what, gaps]) => {
      const names = gaps.map((gap) => describeGap(gap, judging));
      return `these ${what}: ${summarise(names, SHOWN)}`;
    });
  if (parts.length === 0) return { ...ok('the hooks cover every namespace and kind'), leftOut };
  return { ...skipped(`the hooks leave out ${parts.join('; and ')}`), leftOut };
}

const CLAIMS = { group: '', plural: 'persistentvolumeclaims', namespaced: true };
const VOLUMES = { group: '', plural: 'persistentvolumes', namespaced: false };

const WITHOUT_CLAIMS =
  'the hooks leave out claims, so a deleted claim gets no grace, and protect keeps none. ' +
  'It still stops an upgrade that drops one';
const WITHOUT_VOLUMES =
  'the hooks leave out volumes. Claims get their grace and protect in full, and an upgrade that ' +
  'drops a volume is stopped. But protect refuses no other delete of a volume. During a grace, ' +
  'a Retain by hand does not keep the volume, and deleting it leaves its disk behind: ' +
  'use release-guard volumes keep, or purge';

/** Says what is left of grace and `protect` where the hooks leave out claims or volumes. */
export function checkData({ hooks }: Installation): Outcome {
  const ofGrace = hooks.filter(({ name }) => /^(grace|volumes)\./.test(name));
  if (ofGrace.length === 0) return skipped('no hook for claims or volumes is registered');
  if (!ofGrace.some((hook) => reachesResource(hook, CLAIMS))) return skipped(WITHOUT_CLAIMS);
  if (!ofGrace.some((hook) => reachesResource(hook, VOLUMES))) return skipped(WITHOUT_VOLUMES);
  return ok('grace and protect hear of claims and of volumes');
}
