import { Command } from 'commander';
import type { StoredDecision } from '../../audit/stored-decision';
import { readLiveObject } from '../../kube/requests';
import { describeObject } from '../../model/objects';
import { describeParty, describeRelease } from '../../model/party';
import { setOverrideCommand } from '../../rules/override';
import { withMarks } from '../../sources/marks';
import { partyNamed } from '../../sources/tools';
import { UserError } from '../../util/errors';
import { formatTime } from '../../util/time';
import { openView, POLICY_HELP } from '../shared/cluster-view';
import { decisionTable } from '../shared/decision-output';
import { isAbout, readTrail, resolveLost, type Deletion } from '../shared/deletion';
import {
  type Format,
  indented,
  outputOption,
  printJson,
  printLines,
  Table,
  withProgress,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { explainLoss, explainObject, type Explanation, type LossExplanation } from './explanation';

interface ExplainOptions extends SessionOptions {
  policy?: string;
  output: Format;
}

function listOf(items: string[]): string {
  return items.join(', ') || 'none';
}

function describeOwners({ owner, surrendered, trackers }: Explanation): string {
  const remark = surrendered ? ' (which has given it up)' : '';
  const owners = owner ? [describeRelease(owner) + remark] : [];
  return listOf([...owners, ...trackers.map(partyNamed).map(describeParty)]);
}

function describeFinalizers({ finalizers }: Explanation): string {
  const descriptions = finalizers.map(({ name, managers }) => {
    const setters = managers.join(' and ') || 'an unknown manager';
    return `${name} (set by ${setters})`;
  });
  return listOf(descriptions);
}

function describeOverride({ override }: Explanation): string {
  if (!override) return 'none';
  const { until, reason } = override;
  return reason ? `until ${until}: ${reason}` : `until ${until}`;
}

function factLines(explanation: Explanation): string[] {
  const { object, holders, dropping } = explanation;
  return new Table().lines([
    ['Object:', describeObject(object)],
    ['Owner:', describeOwners(explanation)],
    ['Held by:', listOf(holders)],
    ...(dropping.length > 0 ? [['Being dropped by:', listOf(dropping)]] : []),
    ['Finalizers:', describeFinalizers(explanation)],
    ['Override:', describeOverride(explanation)],
  ]);
}

function deleteLines({ deletes }: Explanation): string[] {
  const rows = deletes.map(({ by, verdict, code, rule, message }) => [
    by ? `by ${describeParty(partyNamed(by))}` : 'by kubectl',
    code ? `${verdict} ${code}` : verdict,
    rule,
    message,
  ]);
  return ['A delete now would get:', ...indented(new Table().lines(rows))];
}

/** The latest refusal is what the user has just met. The trail may be closed to them, though. */
function adviceLines({ object, deletes }: Explanation, decisions: StoredDecision[]): string[] {
  const latest = decisions.findLast((one) => one.advice && one.object.uid === object.uid);
  const pieces = latest ? [latest] : deletes;
  const lines = new Set(pieces.flatMap(({ advice }) => advice?.split('\n') ?? []));
  if (lines.size === 0) return [];
  const lift = `To lift the guard for this object: ${setOverrideCommand(object, Date.now())}`;
  return ['', 'What you can do:', ...indented([...lines, lift])];
}

function decisionLines(decisions: StoredDecision[]): string[] {
  if (decisions.length === 0) return ['No past decisions.'];
  return ['Past decisions:', ...indented(decisionTable(decisions))];
}

function deletionRows(deletion: Deletion | null): string[][] {
  if (!deletion) return [['Deleted by:', 'unknown: the audit trail has no record of its delete']];
  const { user, actor, at, alongWith, isCertain, volume } = deletion;
  const doubt = isCertain ? '' : ' (probably: the decision does not name this object)';
  return [
    ['Deleted by:', actor ? `${user}, through ${describeParty(partyNamed(actor))}` : user],
    ['Deleted at:', formatTime(Date.parse(at))],
    ...(alongWith ? [['Along with:', describeObject(alongWith) + doubt]] : []),
    ...(volume ? [['Volume:', volume]] : []),
  ];
}

function lossLines({ object, deleted, holders, fix, retained }: LossExplanation): string[] {
  return new Table().lines([
    ['Object:', `${describeObject(object)} (does not exist)`],
    ...deletionRows(deleted),
    ['Held by:', listOf(holders)],
    ...(retained ? [['Recoverable until:', retained.until ?? 'further notice']] : []),
    ...(fix ? [['To bring it back:', fix]] : []),
  ]);
}

async function runExplain(argument: string, options: ExplainOptions): Promise<void> {
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, options, progress));
  const trail = await readTrail(session, 'past decisions are not shown');
  const ref = resolveLost(view, trail, argument, session.namespace);
  const located = view.discovery.locate(ref);
  const live = located && (await readLiveObject(session.api, located));
  const print = (explanation: Explanation, lines: string[], deletion?: string | null): void => {
    const decisions = trail.filter((one) => isAbout(one, ref) || one.id === deletion);
    if (options.output === 'json') printJson({ ...explanation, decisions });
    else
      printLines([
        ...lines,
        ...adviceLines(explanation, decisions),
        '',
        ...decisionLines(decisions),
      ]);
  };
  if (live) {
    const explanation = await explainObject(view, withMarks(ref, live), Date.now());
    return print(explanation, [...factLines(explanation), '', ...deleteLines(explanation)]);
  }
  const loss = await explainLoss(view, trail, ref, Date.now());
  if (!loss) throw new UserError(`there is no ${describeObject(ref)}`);
  print(loss, lossLines(loss), loss.deleted?.decision);
}

export function explainCommand(): Command {
  return withSessionOptions(new Command('explain'))
    .description('show who owns and holds an object, and what a delete would get or who deleted it')
    .argument('<kind/name>', 'the object')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runExplain);
}
