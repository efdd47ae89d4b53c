/** The command with which each tool's user brings a lost object back. */
import { isContainer, kubectlTarget, type ObjectRef } from '../model/objects';
import { type Party, toolOf } from '../model/party';
import { shellWord } from '../util/text';

/** They end, and are then cleaned away. To make one again is to run it again. */
export function runsToCompletion({ group, kind }: ObjectRef): boolean {
  return (group === 'batch' && kind === 'Job') || (group === '' && kind === 'Pod');
}

/** A GitOps tool that holds the object would put its own version over a release's. */
export function restorerAmong(holders: Party[]): Party | undefined {
  return holders.find(({ name }) => toolOf(name)) ?? holders[0];
}

/** For a Namespace or CRD it brings back all that the party is missing, and so the contents too. */
export function restoreCommand(party: Party, ref: ObjectRef): string {
  const tool = toolOf(party.name);
  if (!tool) {
    const target = isContainer(ref) ? '' : ` ${kubectlTarget(ref)}`;
    return `release-guard recover${target} --release ${shellWord(party.name)}`;
  }
  const { namespace } = party.storage;
  const name = party.id.slice(party.id.lastIndexOf('/') + 1);
  if (tool === 'flux') {
    return `flux reconcile kustomization ${shellWord(name)} -n ${shellWord(namespace)}`;
  }
  const place = ref.namespace ? `${ref.namespace}/${ref.name}` : ref.name;
  const resource = shellWord(`${ref.group}:${ref.kind}:${place}`);
  const sync = `argocd app sync ${shellWord(`${namespace}/${name}`)}`;
  return isContainer(ref) ? sync : `${sync} --resource ${resource}`;
}
