/** The report: one HTML page that loads nothing else. */
import { createHash } from 'node:crypto';
import { periodsOf } from '../../audit/runs/periods';
import { retentionOf, type Run } from '../../audit/runs/store';
import type { Verification } from '../../audit/seals/verify';
import type { StoredDecision } from '../../audit/stored-decision';
import type { Finding } from '../../model/finding';
import type { Graced } from '../../model/grace';
import { DAY } from '../../util/time';
import {
  describeEvicted,
  describeVerification,
  evictedWithin,
  type Span,
} from '../shared/trail-account';
import { contestList } from './contests';
import { coverageAlert, coverageTables, formatSpan, withoutOpenEnd } from './coverage';
import { decisionsTable } from './decisions-table';
import foldScript from './fold.browser.js';
import {
  type Column,
  counted,
  empty,
  filterLink,
  formatCount,
  html,
  Html,
  table,
  timestamp,
} from './html';
import { lossesTable, volumesTable } from './losses';
import { countOf, type Outcome, OUTCOME_NAMES, OUTCOMES } from './outcomes';
import { refusedReleases, refusedUsers } from './rankings';
import colours from './styles/colours.css';
import figures from './styles/figures.css';
import layout from './styles/layout.css';
import paper from './styles/paper.css';
import phone from './styles/phone.css';
import tables from './styles/tables.css';
import tableScript from './table.browser.js';
import { timeline } from './timeline';

function tile(outcome: Outcome, decisions: StoredDecision[]): Html {
  const { title, meaning } = OUTCOMES[outcome];
  const count = countOf(decisions, outcome);
  const content = html`
    <b>${formatCount(count)}</b>
    <span class="key">${title}</span>
    <small>${meaning}</small>`;
  if (count === 0) return html`<div class="tile zero ${outcome}">${content}</div>`;
  return filterLink({ outcome }, content, `tile ${outcome}`);
}

/** Repeats are folded by day, so those of the first day cannot be split at `since`. */
function caveatOn(decisions: StoredDecision[], since = -Infinity): string {
  const straddling = decisions.filter(({ firstSeen }) => Date.parse(firstSeen) < since);
  if (straddling.length === 0) return '';
  const rows = counted(straddling.length, 'row');
  return `The counts of ${rows} include repeats from earlier on the report's first day.`;
}

function tiles(decisions: StoredDecision[], since: number | undefined): Html {
  const tilesWhere = (wentThrough: boolean): Html[] =>
    OUTCOME_NAMES.filter((outcome) => OUTCOMES[outcome].wentThrough === wentThrough).map(
      (outcome) => tile(outcome, decisions),
    );
  const total = counted(countOf(decisions, ...OUTCOME_NAMES), 'decision');
  return html`
    <div class="summary">
      <div><h2>The guard stepped in</h2><div class="tiles">${tilesWhere(false)}</div></div>
      <div><h2>The guard let it through</h2><div class="tiles">${tilesWhere(true)}</div></div>
    </div>
    <p class="note" id="total">
      The tiles count every repeat, and add up to ${total}. The table at the end folds each day's
      repeats, and so has ${counted(decisions.length, 'row')}. ${caveatOn(decisions, since)}
    </p>`;
}

const STYLE = [colours, layout, figures, tables, phone, paper].join('');
const MIN_DAYS = 7;

export interface ReportData {
  decisions: StoredDecision[];
  findings: Finding[];
  /** Undefined if the reader may not read the record of runs. */
  runs: Run[] | undefined;
  /** Undefined if the reader may not read the register, or there is no trail. */
  verification?: Verification;
  /** Undefined if the reader may not list volumes. */
  retained?: Graced[];
  /** What the report could not cover. */
  gaps: string[];
  context: string;
  namespace: string | undefined;
  since: number | undefined;
  now: number;
}

/** An outage before the first decision belongs in the report too, as far as decisions are kept. */
function startOf({ decisions, runs = [], since, now }: ReportData): number {
  if (since !== undefined) return since;
  const firstRun = Math.min(...runs.map(({ from }) => from));
  const firstKept = now - (retentionOf(runs) ?? 0);
  const earliest = decisions.reduce(
    (time, { lastSeen }) => Math.min(time, Date.parse(lastSeen)),
    Math.min(Math.max(firstRun, firstKept), now - (MIN_DAYS - 1) * DAY),
  );
  return Math.floor(earliest / DAY) * DAY;
}

/** A day whose decisions have expired would look like a quiet one. */
function retentionNote({ runs, now }: ReportData, from: number): Html | '' {
  const retention = retentionOf(runs);
  if (retention === undefined || from >= now - retention) return '';
  return html`<p class="note" id="expired">
    Decisions are kept for ${formatSpan(retention)}, so those before ${timestamp(now - retention)}
    may be missing.
  </p>`;
}

const FINDING_COLUMNS: Column<Finding>[] = [
  { title: 'Type', style: 'tight', cell: ({ type }) => type },
  { title: 'Finding', cell: ({ message }) => message },
  { title: 'Fix', cell: ({ fix }) => html`<code>${fix}</code>` },
];

const MAX_PROBLEMS = 100;

function verificationNote(verification: Verification | undefined, span: Span): Html {
  if (!verification) return html`<p class="note" id="verification">The trail was not verified.</p>`;
  const { problems, head } = verification;
  const shown = problems.slice(0, MAX_PROBLEMS).map(({ message }) => html`<li>${message}</li>`);
  const list = html`<ul>${shown}</ul>To see all, run <code>release-guard audit -A --verify</code>.`;
  const evicted = evictedWithin(head?.evicted ?? [], span).map(
    (one) => html`<p class="note evicted">Note: ${describeEvicted(one)}.</p>`,
  );
  return html`
    <div class="${problems.length > 0 ? 'alert' : 'note'}" id="verification">
      ${describeVerification(verification)} ${problems.length > 0 ? list : ''}
    </div>
    ${evicted}`;
}

function findingsTable({ findings, gaps }: ReportData): Html {
  if (findings.length > 0) return table('findings', FINDING_COLUMNS, findings);
  if (gaps.length > 0) return empty('Nothing was found in what could be looked at.');
  return empty('The scan found nothing.');
}

/** A browser turns CRLF into LF before it hashes, and a checkout on Windows may have CRLF. */
function hashSource(source: string): string {
  const hash = createHash('sha256').update(source.replaceAll('\r\n', '\n')).digest('base64');
  return `'sha256-${hash}'`;
}

/** The page shows text that users chose, so only its own style and scripts may take effect. */
function contentSecurityPolicy(): string {
  const scripts = [foldScript, tableScript].map(hashSource).join(' ');
  return `default-src 'none'; style-src ${hashSource(STYLE)}; script-src ${scripts}`;
}

function header({ context, namespace, now }: ReportData, from: number): Html {
  return html`
    <header>
      <h1>release-guard report</h1>
      <dl>
        <div><dt>Context</dt><dd>${context}</dd></div>
        <div><dt>Namespace</dt><dd>${namespace ?? 'all namespaces'}</dd></div>
        <div><dt>From</dt><dd>${timestamp(from)}</dd></div>
        <div><dt>Made at</dt><dd>${timestamp(now)}</dd></div>
        <div><dt>All times</dt><dd>UTC</dd></div>
      </dl>
    </header>`;
}

function section(title: string, ...content: (Html | '')[]): Html {
  return html`<section><h2>${title}</h2>${content}</section>`;
}

function body(data: ReportData): Html {
  const { decisions, findings, runs, gaps, namespace, since, now } = data;
  const scope = { from: startOf(data), now, namespace };
  const periods = withoutOpenEnd(periodsOf(runs ?? [], scope));
  const chart = timeline(decisions, periods, scope);
  return html`
    ${header(data, scope.from)}
    <main>
      ${gaps.map((gap) => html`<p class="alert gap"><b>Incomplete:</b> ${gap}.</p>`)}
      ${verificationNote(data.verification, data)}
      ${coverageAlert(periods)}
      ${tiles(decisions, since)}
      ${section('Decisions over time', chart, retentionNote(data, scope.from))}
      <div class="pair">
        ${section('Users who were refused', refusedUsers(decisions))}
        ${section('Releases that were refused', refusedReleases(decisions))}
      </div>
      ${section('When the guard ran', coverageTables(periods, runs, namespace))}
      ${section('Losses of state and unenforced deletes', lossesTable(decisions))}
      ${section('Volumes that can still be brought back', volumesTable(data.retained))}
      ${section('Which releases contest which objects', contestList(decisions, findings))}
      ${section('What the scan finds now', findingsTable(data))}
      ${section('Decisions', decisionsTable(decisions))}
    </main>`;
}

export function renderReport(data: ReportData): string {
  const scripts = data.decisions.length > 0 ? [foldScript, tableScript] : [foldScript];
  const page = html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="${new Html(contentSecurityPolicy())}">
    <title>release-guard report: ${data.context}</title>
    <style>${new Html(STYLE)}</style>
  </head>
  <body>
    ${body(data)}
    ${scripts.map((script) => html`<script type="module">${new Html(script)}</script>`)}
  </body>
</html>
`;
  return page.markup;
}
