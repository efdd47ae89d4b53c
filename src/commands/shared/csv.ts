import { printable } from '../../util/text';

/** A formula starts with one of `=+-@`, or with the full-width form of one. */
const FORMULA_START = /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]/;
/** In some locales a spreadsheet splits cells at semicolons. */
const NEEDS_QUOTES = /[",;]/;

function csvCell(value: string): string {
  let text = printable(value);
  // A spreadsheet runs a formula, even a quoted one, unless an apostrophe comes first.
  if (FORMULA_START.test(text)) text = `'${text}`;
  if (!NEEDS_QUOTES.test(text)) return text;
  const escaped = text.replaceAll('"', '""');
  return `"${escaped}"`;
}

export function csvLine(cells: string[]): string {
  return cells.map(csvCell).join(',');
}
