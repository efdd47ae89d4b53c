import { Command } from 'commander';
import { listDecisions, NoTrail } from '../../audit/query';
import type { StoredDecision } from '../../audit/stored-decision';
import { explainObject, type Explanation } from '../../inspect/explanation';
import { hasStatus } from '../../kube/api';
import { requireLiveObject } from '../../kube/live-object';
import { describeObject, objectKey, type ObjectRef } from '../../model/objects';
import { describeParty } from '../../model/party';
import { withMarks } from '../../sources/marks';
import { decisionTable } from '../decision-output';
import {
  type Format,
  indented,
  outputOption,
  printJson,
  printLines,
  printNote,
  Table,
} from '../output';
import { withProgress } from '../progress';
import { openSession, type Session, type SessionOptions, withSessionOptions } from '../session';
import { openView, POLICY_HELP } from '../view';

interface ExplainOptions extends SessionOptions {
  policy?: string;
  output: Format;
}

async function pastDecisions(session: Session, ref: ObjectRef): Promise<StoredDecision[]> {
  try {
    const filter = { object: { name: ref.name } };
    const { decisions } = await listDecisions(session.api, session.guardNamespace, filter);
    return decisions.filter((decision) => objectKey(decision.object) === objectKey(ref));
  } catch (error) {
    if (!(error instanceof NoTrail) && !hasStatus(error, 403)) throw error;
    printNote(`Note: past decisions are not shown: ${error.message}`);
    return [];
  }
}

function listOf(items: string[]): string {
  return items.join(', ') || 'none';
}

function describeOwners({ owner, surrendered, trackers }: Explanation): string {
  const remark = surrendered ? ' (which has given it up)' : '';
  const owners = owner ? [describeParty(owner) + remark] : [];
  return listOf([...owners, ...trackers.map(describeParty)]);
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
    by ? `by ${describeParty(by)}` : 'by kubectl',
    code ? `${verdict} ${code}` : verdict,
    rule,
    message,
  ]);
  return ['A delete now would get:', ...indented(new Table().lines(rows))];
}

function decisionLines(decisions: StoredDecision[]): string[] {
  if (decisions.length === 0) return ['No past decisions.'];
  return ['Past decisions:', ...indented(decisionTable(decisions))];
}

async function runExplain(argument: string, options: ExplainOptions): Promise<void> {
  const session = await openSession(options);
  const view = await withProgress((progress) => openView(session, options, progress));
  const located = view.discovery.resolve(argument, session.namespace);
  const target = withMarks(located.ref, await requireLiveObject(session.api, located));
  const explanation = await explainObject(view, target, Date.now());
  const decisions = await pastDecisions(session, located.ref);
  if (options.output === 'json') return printJson({ ...explanation, decisions });
  printLines([...factLines(explanation), '']);
  printLines([...deleteLines(explanation), '']);
  printLines(decisionLines(decisions));
}

export function explainCommand(): Command {
  return withSessionOptions(new Command('explain'))
    .description('show who owns and holds an object, and what a delete would get')
    .argument('<kind/name>', 'the object')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(runExplain);
}
