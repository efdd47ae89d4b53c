/** Helm, as the core sees it. */
import type { Rule } from '../../model/decision';
import { isContainer, kubectlTarget } from '../../model/objects';
import { describeParty, isGitOps } from '../../model/party';
import type { Refused, Tool } from '../../model/tool';
import { shellWord } from '../../util/text';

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
