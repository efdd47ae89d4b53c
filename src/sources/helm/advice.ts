/** The commands that a Helm user is told to run. */
import { kubectlTarget, type ObjectRef } from '../../model/objects';
import type { Party, PartyName } from '../../model/party';
import { shellWord } from '../../util/text';
import { MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE, splitReleaseName } from './marks';
import { HELM } from './tool';

/** A release that has no records yet, stored where Helm puts them by default. */
export function newRelease(name: PartyName): Party {
  const { namespace } = splitReleaseName(name);
  return { id: `new/${name}`, name, tool: HELM, storage: { kind: 'Secret', namespace } };
}

/** Helm is pointed at where the records are, which need not be the release's namespace. */
export function helmCommand(release: Party, verb: string, ...rest: string[]): string {
  const { kind, namespace } = release.storage;
  const { name } = splitReleaseName(release.name);
  const helm = kind === 'ConfigMap' ? 'HELM_DRIVER=configmap helm' : 'helm';
  return [helm, verb, shellWord(name), ...rest, '-n', shellWord(namespace)].join(' ');
}

export function markCommand(object: ObjectRef, release: PartyName): string {
  const { name, namespace } = splitReleaseName(release);
  const target = kubectlTarget(object);
  const owner = `${RELEASE_NAME}=${shellWord(name)} ${RELEASE_NAMESPACE}=${shellWord(namespace)}`;
  const annotate = `kubectl annotate ${target} --overwrite ${owner}`;
  const label = `kubectl label ${target} --overwrite ${MANAGED_BY}=Helm`;
  return `${annotate} && ${label}`;
}

export function unmarkCommand(object: ObjectRef): string {
  return `kubectl annotate ${kubectlTarget(object)} ${RELEASE_NAME}- ${RELEASE_NAMESPACE}-`;
}

/** Unlike an uninstall, this deletes none of the release's objects and runs none of its hooks. */
export function retireCommand(release: Party): string {
  const { kind, namespace } = release.storage;
  const { name } = splitReleaseName(release.name);
  // Operators that embed Helm choose their own owner, so any owner will do beside Helm's labels.
  const selector = shellWord(`owner,status,version,name=${name}`);
  return `kubectl delete ${kind.toLowerCase()} -l ${selector} -n ${shellWord(namespace)}`;
}
