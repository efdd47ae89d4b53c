/** Helm, as the core sees it, with the commands that its users are told to run. */
import type { Rule } from '../../model/decision';
import { isContainer, kubectlTarget, type ObjectRef } from '../../model/objects';
import { describeParty, isGitOps, type Party, type PartyName } from '../../model/party';
import type { Refused, Tool } from '../../model/tool';
import { shellWord } from '../../util/text';
import { MANAGED_BY, RELEASE_NAME, RELEASE_NAMESPACE, splitReleaseName } from './marks';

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

const DELETE_BY_HAND = 'Delete it with kubectl if it is not needed';

const ADVICE: Partial<Record<Rule, string>> = {
  'foreign-owner': 'If it has moved on purpose, leave it to that release',
  'held-by-another': 'It goes when its last holder drops it',
  'gitops-owner': 'If that is not so, remove its tracking marks',
  'adopted-by-failed': 'Mend the release and run it again',
  'contains-held': 'Move or uninstall those first',
  protected: `It stays, and a later install can adopt it. ${DELETE_BY_HAND}`,
};

function adviceFor({ objection, forHook }: Refused): string {
  const { rule, holders, isPrecaution } = objection;
  if (forHook && rule === 'protected') {
    return 'A hook is deleted each time it runs. Make it an ordinary object of the chart';
  }
  if (forHook) return 'Rename the hook';
  if (isPrecaution) return 'Look at its contents, and delete it with kubectl';
  if (holders?.some(isGitOps)) return 'If it is to go, remove it from Git too';
  return ADVICE[rule] ?? DELETE_BY_HAND;
}

export const HELM: Tool = {
  prefix: '',
  title: 'release',
  isGitOps: false,
  announcesPrunes: 'always',
  profile: {
    mayNot: 'may not delete',
    someParty: 'a release',
    skipsNotFound: true,
    advise: (refused) => ({ advice: adviceFor(refused) }),
    hookCollision(intruder) {
      const who = intruder ? describeParty(intruder) : 'another release';
      return {
        threat: `${who} has a test or pre-delete hook by its name`,
        advice: 'Rename the hook',
      };
    },
    howToRemove: 'Remove it through Helm',
  },
  restoreCommand({ name }, ref) {
    const target = isContainer(ref) ? '' : ` ${kubectlTarget(ref)}`;
    return `release-guard recover${target} --release ${shellWord(name)}`;
  },
};

/** Its own field managers, and that of the controller with which Flux runs it. */
export const HELM_CLIENTS = /^helm(\d.*|\.exe|-controller)?$/i;

/** The `owner` labels of its records. OLM v1 embeds Helm, and writes a label of its own. */
export const RECORD_OWNERS = ['helm', 'operator-controller'];
