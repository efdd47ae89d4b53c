import type { StoredDecision } from '../../audit/stored-decision';
import { describeObject, qualifiedKind } from '../../model/objects';
import { formatTime } from '../../util/time';
import { csvLine, type Format, printLines, Table } from './output';

type Columns = Record<string, (decision: StoredDecision) => string | number | null | undefined>;

/** What set a controller off. */
export function originOf({ cause, revision }: StoredDecision): string | undefined {
  if (revision) return `(syncing ${revision})`;
  if (!cause) return undefined;
  const object = describeObject(cause.object);
  return cause.user ? `(after ${cause.user} deleted ${object})` : `(after the delete of ${object})`;
}

const TABLE: Columns = {
  'LAST SEEN': (decision) => formatTime(Date.parse(decision.lastSeen)),
  ID: (decision) => decision.id,
  VERDICT: (decision) => decision.verdict,
  RULE: (decision) => decision.rule,
  COUNT: (decision) => decision.count,
  OBJECT: (decision) => describeObject(decision.object),
  OWNER: (decision) => decision.owner,
  ACTOR: (decision) => decision.actor,
  USER: (decision) => [decision.user, originOf(decision)].filter(Boolean).join(' '),
  REASON: (decision) => decision.reason,
};

const CSV: Columns = {
  id: (decision) => decision.id,
  firstSeen: (decision) => decision.firstSeen,
  lastSeen: (decision) => decision.lastSeen,
  count: (decision) => decision.count,
  operation: (decision) => decision.operation,
  verdict: (decision) => decision.verdict,
  rule: (decision) => decision.rule,
  mode: (decision) => decision.mode,
  kind: (decision) => qualifiedKind(decision.object),
  namespace: (decision) => decision.object.namespace,
  name: (decision) => decision.object.name,
  owner: (decision) => decision.owner,
  actor: (decision) => decision.actor,
  user: (decision) => decision.user,
  reason: (decision) => decision.reason,
  message: (decision) => decision.message,
  // A group's name may hold any separator, so the cell is a JSON array.
  groups: (decision) => decision.groups && JSON.stringify(decision.groups),
  origin: originOf,
};

export function csvLineOf(decision: StoredDecision): string {
  return csvLine(cellsOf(CSV, decision));
}

function header(columns: Columns): string[] {
  return Object.keys(columns);
}

export const CSV_HEADER = csvLine(header(CSV));

function cellsOf(columns: Columns, decision: StoredDecision): string[] {
  return Object.values(columns).map((cell) => String(cell(decision) ?? ''));
}

function tableRows(decisions: StoredDecision[]): string[][] {
  return decisions.map((decision) => cellsOf(TABLE, decision));
}

export function decisionTable(decisions: StoredDecision[]): string[] {
  return new Table().lines([header(TABLE), ...tableRows(decisions)]);
}

/** Prints decisions as they come, in a form that is whole once `end` is called. */
export class DecisionPrinter {
  count = 0;
  private readonly table = new Table();
  private hasBegun = false;

  constructor(private readonly format: Format) {}

  print(decisions: StoredDecision[]): void {
    this.begin();
    if (decisions.length === 0) return;
    printLines(this.lines(decisions));
    this.count += decisions.length;
  }

  end(): void {
    this.begin();
    if (this.format === 'json') printLines([']']);
  }

  /** The opening waits for the first answer, so that a command that fails prints nothing. */
  private begin(): void {
    if (this.hasBegun) return;
    this.hasBegun = true;
    if (this.format === 'json') printLines(['[']);
    if (this.format === 'csv') printLines([CSV_HEADER]);
  }

  private lines(decisions: StoredDecision[]): string[] {
    if (this.format === 'json') return this.jsonLines(decisions);
    if (this.format === 'ndjson') return decisions.map((decision) => JSON.stringify(decision));
    if (this.format === 'csv') return decisions.map(csvLineOf);
    // The header comes with the first rows, since they set the widths of its columns.
    const heading = this.count === 0 ? [header(TABLE)] : [];
    return this.table.lines([...heading, ...tableRows(decisions)]);
  }

  /** A leading comma lets each decision's line be finished before the next is known. */
  private jsonLines(decisions: StoredDecision[]): string[] {
    return decisions.map((decision, index) => {
      const isFirst = this.count === 0 && index === 0;
      const separator = isFirst ? ' ' : ',';
      return separator + JSON.stringify(decision);
    });
  }
}
