/** The findings that Helm's records give by themselves. The server exports their counts. */
import { describeObject, kubectlTarget, objectKey, type ObjectRef } from '../model/objects';
import { summarise } from '../util/text';
import { DAY, formatAge } from '../util/time';
import { describeOwner } from '../sources/tracking';
import { isOverLimit } from '../sources/helm/formats/limits';
import type { ReleaseId } from '../sources/helm/marks';
import { recordRef } from '../sources/helm/formats/record';
import { type History, ROLLBACK_WINDOW } from '../sources/helm/history';
import { type Ledger, likelyRef } from '../ledger/ledger';
import { type Clock, phaseOf } from '../sources/helm/inventory';
import { type Finding, helmCommand, LEDGER_FINDINGS } from '../model/finding';

const ROLLBACKS_IN_A_LOOP = 3;

/** One finding for the whole tug of war, however often the owner changes. `keeper` is the side that need not act. */
export function contested(
  ledger: Ledger,
  object: ObjectRef,
  parties: string[],
  holders: ReleaseId[],
  keeper?: string,
): Finding {
  const quitter = holders.find((holder) => holder !== keeper) ?? '';
  return {
    type: 'contested',
    object,
    releases: parties,
    message: `${describeObject(object)} is claimed by ${summarise(parties.map(describeOwner))}`,
    fix: `${helmCommand(ledger.historyOf(quitter) ?? quitter, 'upgrade', 'CHART')}  # once that chart no longer lists it, and the guard enforces`,
  };
}

function contestedObjects(ledger: Ledger, clock: Clock): Finding[] {
  const findings = new Map<string, Finding>();
  for (const [first, ...others] of ledger.records.objects.all()) {
    const object = first && likelyRef(first.listed);
    if (!object || (object.namespace && !others.length) || findings.has(objectKey(object)))
      continue;
    const holders = ledger.holdersAmong(
      ledger.records.objects.find(object),
      object.namespace,
      false,
      clock,
    );
    if (holders.length > 1)
      findings.set(objectKey(object), contested(ledger, object, holders, holders));
  }
  return [...findings.values()];
}

function stuck(history: History, clock: Clock): Finding[] {
  const activity = history.inFlight;
  if (!activity || phaseOf(activity, clock) !== 'stale') return [];
  const { status, writtenAt } = activity.revision.header;
  const base = activity.operation === 'uninstall' ? undefined : history.base;
  const message = `release ${history.release} has been ${status} for ${formatAge(clock.now - writtenAt)}`;
  return [
    {
      type: 'stuck',
      object: null,
      releases: [history.release],
      message,
      fix: base
        ? helmCommand(history, 'rollback', String(base.header.version))
        : helmCommand(history, 'uninstall'),
    },
  ];
}

function rollbackLoop(history: History, clock: Clock): Finding[] {
  const rollbacks = history
    .rollbackWindow()
    .filter((revision) => revision.isRollback && clock.now - revision.header.createdAt < DAY);
  if (rollbacks.length < ROLLBACKS_IN_A_LOOP) return [];
  const message = `release ${history.release} rolled back ${rollbacks.length} times in its last ${ROLLBACK_WINDOW} revisions`;
  return [
    {
      type: 'rollback-loop',
      object: null,
      releases: [history.release],
      message,
      fix: `${helmCommand(history, 'history')}  # shows the error that its controller keeps meeting`,
    },
  ];
}

function unreadable(history: History): Finding[] {
  return history.revisions.flatMap(({ header, content }): Finding[] => {
    if (!content?.problem) return [];
    const object = recordRef(header);
    const fix = isOverLimit(content.problem)
      ? `${helmCommand(history, 'upgrade', 'CHART')}  # with a chart within docs/limits.md`
      : `kubectl delete ${kubectlTarget(object)}  # keep a copy first; the release's objects stay`;
    return [
      {
        type: 'unreadable',
        object,
        releases: [history.release],
        message: `revision ${header.version} of release ${history.release} cannot be read: ${content.problem}`,
        fix,
      },
    ];
  });
}

export function releaseFindings(ledger: Ledger, now: number): Finding[] {
  const clock = ledger.clock(now);
  return [...ledger.records.histories.values()].flatMap((history) => [
    ...stuck(history, clock),
    ...rollbackLoop(history, clock),
    ...unreadable(history),
  ]);
}

export function countLedgerFindings(ledger: Ledger, now: number): Record<string, number> {
  const findings = [
    ...contestedObjects(ledger, ledger.clock(now)),
    ...releaseFindings(ledger, now),
  ];
  return Object.fromEntries(
    LEDGER_FINDINGS.map((type) => [
      type,
      findings.filter((finding) => finding.type === type).length,
    ]),
  );
}
