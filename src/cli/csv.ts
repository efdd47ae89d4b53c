import { printable } from '../util/text';

/** A spreadsheet runs a cell that starts like a formula, even a quoted one, unless an apostrophe comes first. */
export function csvLine(cells: string[]): string {
  return cells
    .map((cell) => {
      const text = printable(cell).replace(/^(?=\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/, "'");
      return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    })
    .join(',');
}
