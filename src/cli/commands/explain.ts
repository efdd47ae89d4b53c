import { Command } from 'commander';
import { listDecisions, NoTrail } from '../../audit/query';
import type { DecisionRecord } from '../../audit/stored-decision';
import { describeObject, objectKey, type ObjectRef } from '../../model/objects';
import { describeOwner } from '../../sources/tracking';
import { hasStatus } from '../../kube/api';
import { explainObject, type Explanation } from '../../inspect/explanation';
import { requireLiveObject } from '../../kube/live-object';
import { POLICY_HELP, viewCluster } from '../../inspect/cluster-view';
import { decisionTable } from '../decision-output';
import { type Format, outputOption, printJson, printLines, printNote, Table } from '../output';
import { withProgress } from '../progress';
import { openSession, type Session, type SessionOptions, withSessionOptions } from '../session';

async function pastDecisions(
  { api, guardNamespace }: Session,
  ref: ObjectRef,
): Promise<DecisionRecord[]> {
  try {
    const { records } = await listDecisions(api, guardNamespace, { object: { name: ref.name } });
    return records.filter((record) => objectKey(record.object) === objectKey(ref));
  } catch (error) {
    if (!(error instanceof NoTrail) && !hasStatus(error, 403)) throw error;
    printNote(`Note: past decisions are not shown: ${error.message}`);
    return [];
  }
}

function describe(
  {
    object,
    owner,
    surrendered,
    trackers,
    holders,
    dropping,
    finalizers,
    override,
    deletes,
  }: Explanation,
  decisions: DecisionRecord[],
): string[] {
  const list = (items: string[]): string => items.join(', ') || 'none';
  const indented = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
  return [
    ...new Table().lines([
      ['Object:', describeObject(object)],
      [
        'Owner:',
        list([
          ...(owner ? [`release ${owner}${surrendered ? ' (which has given it up)' : ''}`] : []),
          ...trackers.map(describeOwner),
        ]),
      ],
      ['Held by:', list(holders)],
      ...(dropping.length ? [['Being dropped by:', list(dropping)]] : []),
      [
        'Finalizers:',
        list(
          finalizers.map(
            ({ name, managers }) =>
              `${name} (set by ${managers.join(' and ') || 'an unknown manager'})`,
          ),
        ),
      ],
      [
        'Override:',
        override
          ? `until ${override.until}${override.reason ? `: ${override.reason}` : ''}`
          : 'none',
      ],
    ]),
    '',
    'A delete now would get:',
    ...indented(
      new Table().lines(
        deletes.map(({ by, verdict, code, rule, message }) => [
          by ? `by release ${by}` : 'by kubectl',
          `${verdict} ${code ?? ''}`.trim(),
          rule,
          message,
        ]),
      ),
    ),
    '',
    ...(decisions.length
      ? ['Past decisions:', ...indented(decisionTable(decisions))]
      : ['No past decisions.']),
  ];
}

export function explainCommand(): Command {
  return withSessionOptions(new Command('explain'))
    .description('show who owns and holds an object, and what a delete would get')
    .argument('<kind/name>', 'the object')
    .option('--policy <file>', POLICY_HELP)
    .addOption(outputOption('table', 'json'))
    .action(
      async (argument: string, options: SessionOptions & { policy?: string; output: Format }) => {
        const session = await openSession(options);
        const view = await withProgress((progress) => viewCluster(session, options, progress));
        const located = view.discovery.resolve(argument, session.namespace);
        const explanation = explainObject(
          view,
          located.ref,
          await requireLiveObject(session.api, located),
          Date.now(),
        );
        const decisions = await pastDecisions(session, located.ref);
        if (options.output === 'json') printJson({ ...explanation, decisions });
        else printLines(describe(explanation, decisions));
      },
    );
}
