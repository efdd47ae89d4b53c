import type { DecisionRecord } from '../audit/stored-decision';
import { describeObject, qualifiedKind } from '../model/objects';
import { formatTime } from '../util/time';
import { csvLine } from './csv';
import { type Format, printLines, Table } from './output';

type Columns = Record<string, (record: DecisionRecord) => string | number | null | undefined>;

const TABLE: Columns = {
  'LAST SEEN': (record) => formatTime(Date.parse(record.lastSeen)),
  ID: (record) => record.id,
  VERDICT: (record) => record.verdict,
  RULE: (record) => record.rule,
  COUNT: (record) => record.count,
  OBJECT: (record) => describeObject(record.object),
  OWNER: (record) => record.owner,
  ACTOR: (record) => record.actor,
  USER: (record) => record.user,
  REASON: (record) => record.reason,
};

const CSV: Columns = {
  ...Object.fromEntries(
    (['id', 'firstSeen', 'lastSeen', 'count', 'operation', 'verdict', 'rule', 'mode'] as const).map(
      (field) => [field, (record: DecisionRecord) => record[field]],
    ),
  ),
  kind: (record) => qualifiedKind(record.object),
  namespace: (record) => record.object.namespace,
  name: (record) => record.object.name,
  ...Object.fromEntries(
    (['owner', 'actor', 'user', 'reason', 'message'] as const).map((field) => [
      field,
      (record: DecisionRecord) => record[field],
    ]),
  ),
};

function rows(columns: Columns, records: DecisionRecord[], withHeader: boolean): string[][] {
  const body = records.map((record) =>
    Object.values(columns).map((cell) => String(cell(record) ?? '')),
  );
  return withHeader ? [Object.keys(columns), ...body] : body;
}

export function decisionTable(records: DecisionRecord[]): string[] {
  return new Table().lines(rows(TABLE, records, true));
}

/** Prints records as they come, in a form that is whole once `end` is called. */
export class DecisionPrinter {
  count = 0;
  private readonly table = new Table();

  constructor(private readonly format: Format) {
    if (format === 'json') printLines(['[']);
    if (format === 'csv') printLines(rows(CSV, [], true).map(csvLine));
  }

  print(records: DecisionRecord[]): void {
    if (!records.length) return;
    // A leading comma lets each record's line be finished before the next is known.
    if (this.format === 'json')
      printLines(
        records.map(
          (record, index) => `${this.count + index ? ',' : ' '}${JSON.stringify(record)}`,
        ),
      );
    else
      printLines(
        this.format === 'csv'
          ? rows(CSV, records, false).map(csvLine)
          : this.table.lines(rows(TABLE, records, !this.count)),
      );
    this.count += records.length;
  }

  end(): void {
    if (this.format === 'json') printLines([']']);
  }
}
