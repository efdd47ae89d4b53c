import type { StoredDecision } from '../audit/stored-decision';
import { describeObject, qualifiedKind } from '../model/objects';
import { formatTime } from '../util/time';
import { csvLine } from './csv';
import { type Format, printLines, Table } from './output';

type Columns = Record<string, (decision: StoredDecision) => string | number | null | undefined>;

const TABLE: Columns = {
  'LAST SEEN': (decision) => formatTime(Date.parse(decision.lastSeen)),
  ID: (decision) => decision.id,
  VERDICT: (decision) => decision.verdict,
  RULE: (decision) => decision.rule,
  COUNT: (decision) => decision.count,
  OBJECT: (decision) => describeObject(decision.object),
  OWNER: (decision) => decision.owner,
  ACTOR: (decision) => decision.actor,
  USER: (decision) => decision.user,
  REASON: (decision) => decision.reason,
};

const CSV: Columns = {
  ...Object.fromEntries(
    (['id', 'firstSeen', 'lastSeen', 'count', 'operation', 'verdict', 'rule', 'mode'] as const).map(
      (field) => [field, (decision: StoredDecision) => decision[field]],
    ),
  ),
  kind: (decision) => qualifiedKind(decision.object),
  namespace: (decision) => decision.object.namespace,
  name: (decision) => decision.object.name,
  ...Object.fromEntries(
    (['owner', 'actor', 'user', 'reason', 'message'] as const).map((field) => [
      field,
      (decision: StoredDecision) => decision[field],
    ]),
  ),
};

function rows(columns: Columns, decisions: StoredDecision[], withHeader: boolean): string[][] {
  const body = decisions.map((decision) =>
    Object.values(columns).map((cell) => String(cell(decision) ?? '')),
  );
  return withHeader ? [Object.keys(columns), ...body] : body;
}

export function decisionTable(decisions: StoredDecision[]): string[] {
  return new Table().lines(rows(TABLE, decisions, true));
}

/** Prints records as they come, in a form that is whole once `end` is called. */
export class DecisionPrinter {
  count = 0;
  private readonly table = new Table();

  private hasBegun = false;

  constructor(private readonly format: Format) {}

  /** Not before there is an answer, so that a command that fails prints nothing. */
  private begin(): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    if (this.format === 'json') printLines(['[']);
    if (this.format === 'csv') printLines(rows(CSV, [], true).map(csvLine));
  }

  print(decisions: StoredDecision[]): void {
    this.begin();
    if (!decisions.length) return;
    // A leading comma lets each record's line be finished before the next is known.
    if (this.format === 'json')
      printLines(
        decisions.map(
          (decision, index) => `${this.count + index ? ',' : ' '}${JSON.stringify(decision)}`,
        ),
      );
    else
      printLines(
        this.format === 'csv'
          ? rows(CSV, decisions, false).map(csvLine)
          : this.table.lines(rows(TABLE, decisions, !this.count)),
      );
    this.count += decisions.length;
  }

  end(): void {
    this.begin();
    if (this.format === 'json') printLines([']']);
  }
}
