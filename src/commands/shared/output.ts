import { Option } from 'commander';
import Papa from 'papaparse';
import { printable } from '../../util/text';
import { SECOND } from '../../util/time';

/** A command's exit code when it worked and found something wrong. */
export const EXIT_FINDINGS = 1;

export type Format = 'table' | 'json' | 'ndjson' | 'csv';

export function outputOption(...formats: Format[]): Option {
  return new Option('-o, --output <format>', 'the output format').choices(formats).default('table');
}

/** Each line may hold text from the cluster, which must not drive the terminal. */
export function printLines(lines: string[]): void {
  if (lines.length === 0) return;
  const text = lines.map(printable).join('\n');
  process.stdout.write(`${text}\n`);
}

/** For notes that are no part of the result, so that pipes stay clean. */
export function printNote(note: string): void {
  console.error(printable(note));
}

export function printAside(text: string): void {
  printNote(`Note: ${text}.`);
}

export function printTable(rows: string[][]): void {
  printLines(new Table().lines(rows));
}

export function indented(lines: string[]): string[] {
  return lines.map((line) => `  ${line}`);
}

export function printJson(value: unknown): void {
  printLines(JSON.stringify(value, null, 2).split('\n'));
}

/** Aligns rows, and keeps its column widths from one call to the next. */
export class Table {
  private readonly widths: number[] = [];

  lines(rows: string[][]): string[] {
    const safeRows = rows.map((row) => row.map((cell) => printable(cell) || '-'));
    for (const row of safeRows) this.widenFor(row);
    return safeRows.map((row) => this.align(row));
  }

  private widenFor(row: string[]): void {
    for (const [column, cell] of row.entries()) {
      this.widths[column] = Math.max(this.widths[column] ?? 0, cell.length);
    }
  }

  private align(row: string[]): string {
    const padded = row.map((cell, column) => cell.padEnd(this.widths[column] ?? 0));
    return padded.join('   ').trimEnd();
  }
}

/** A spreadsheet runs a cell that starts with one of `=+-@`, or with the full-width form of one. */
const FORMULA_START = /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/;

export function csvLine(cells: string[]): string {
  // In some locales a spreadsheet splits cells at semicolons.
  const quotes = (cell: string): boolean => cell.includes(';');
  return Papa.unparse([cells.map(printable)], { escapeFormulae: FORMULA_START, quotes });
}

export type Progress = (text: string) => void;

const CLEAR_LINE = '\r\x1b[K';

/**
 * Shows how the work is getting on. On a terminal one line is rewritten. Elsewhere a line is added
 * every few seconds, so quick work prints nothing.
 */
export async function withProgress<Result>(
  work: (progress: Progress) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  let latest = 'Asking the cluster';
  const timer = stderr.isTTY
    ? setInterval(() => stderr.write(`${CLEAR_LINE}${latest}...`), 200)
    : setInterval(() => stderr.write(`${latest}...\n`), 3 * SECOND);
  try {
    return await work((text) => {
      latest = text;
    });
  } finally {
    clearInterval(timer);
    if (stderr.isTTY) stderr.write(CLEAR_LINE);
  }
}
