/** Puts the DELETE table of docs/rules.md together from the rules themselves. */
import { CHECKS } from '../src/rules/delete/checks';
import { AFTER_CHECKS, BEFORE_CHECKS, type Row } from '../src/rules/delete/table';

export const RULES_PAGE = 'docs/rules.md';

const TABLE = /(?<=<!-- `npm run manifests` makes this table. -->\n\n)(\|.*\n)+/;
const SENDERS = { release: 'each release', GitOps: 'each pruner', both: 'each sender' };

function rowOf({ rule, summary, verdict }: Row): string[] {
  return [`\`${rule}\``, 'the request', summary, verdict];
}

function deleteTable(): string {
  const checks = CHECKS.map(({ rule, summary, side }) => [
    `\`${rule}\``,
    SENDERS[side ?? 'both'],
    summary,
    '**refuse**',
  ]);
  const rows = [
    ['rule', 'tried for', 'situation', 'verdict'],
    ['-', '-', '-', '-'],
    ...BEFORE_CHECKS.map(rowOf),
    ...checks,
    ...AFTER_CHECKS.map(rowOf),
  ];
  return rows.map((cells) => `| ${cells.join(' | ')} |\n`).join('');
}

export function withCurrentTable(page: string): string {
  if (!TABLE.test(page)) throw new Error(`${RULES_PAGE} has no place for the table`);
  return page.replace(TABLE, deleteTable);
}
