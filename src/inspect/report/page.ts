/** The report: one HTML page that loads nothing else. */
import { createHash } from 'node:crypto';
import type { StoredDecision } from '../../audit/stored-decision';
import type { Finding } from '../../model/finding';
import { formatTime } from '../../util/time';
import { contestPicture } from './contests';
import { decisionsTable } from './decisions-table';
import { empty, formatCount, html, Html } from './html';
import style from './page.css';
import script from './table.browser.js';
import { Tally } from './tally';
import { timeline } from './timeline';

const RANKING_LENGTH = 5;

export interface ReportData {
  decisions: StoredDecision[];
  findings: Finding[];
  /** What the report could not cover. */
  gaps: string[];
  context: string;
  namespace: string | undefined;
  since: number | undefined;
  now: number;
}

function total(decisions: StoredDecision[]): number {
  return decisions.reduce((sum, decision) => sum + decision.count, 0);
}

function tiles({ decisions, findings }: ReportData): Html[] {
  const counts = {
    decisions: total(decisions),
    refused: total(decisions.filter(({ verdict }) => verdict === 'refuse')),
    'would be refused': total(decisions.filter(({ verdict }) => verdict === 'would-refuse')),
    restored: total(decisions.filter(({ verdict }) => verdict === 'restore')),
    'overrides used': total(decisions.filter(({ rule }) => rule === 'override')),
    'open findings': findings.length,
  };
  return Object.entries(counts).map(
    ([label, count]) => html`<div class="tile"><b>${formatCount(count)}</b>${label}</div>`,
  );
}

function ranking(
  decisions: StoredDecision[],
  nameOf: (decision: StoredDecision) => string | null,
): Html {
  const tally = new Tally<string>();
  for (const decision of decisions) {
    const name = nameOf(decision);
    if (name) tally.add(name, decision.count);
  }
  const top = tally.top(RANKING_LENGTH);
  const [leader] = top;
  if (!leader) return empty('None.');
  const items = top.map(
    ({ key, count }) => html`
      <li>
        <span>${key}</span>
        <progress max="${leader.count}" value="${count}"></progress>
        <b>${formatCount(count)}</b>
      </li>`,
  );
  return html`<ol class="ranking">${items}</ol>`;
}

function findingRow({ type, message, fix }: Finding): Html {
  return html`
    <tr><td class="tight">${type}</td><td>${message}</td><td><code>${fix}</code></td></tr>`;
}

function findingsTable({ findings, gaps }: ReportData): Html {
  if (findings.length === 0) {
    if (gaps.length > 0) return empty('Nothing was found in what could be looked at.');
    return empty('The scan found nothing.');
  }
  return html`
    <div class="scroll">
      <table id="findings">
        <thead><tr><th>Type</th><th>Finding</th><th>Fix</th></tr></thead>
        <tbody>${findings.map(findingRow)}</tbody>
      </table>
    </div>`;
}

/** A browser turns CRLF into LF before it hashes, and a checkout on Windows may have CRLF. */
function hashSource(source: string): string {
  const hash = createHash('sha256').update(source.replaceAll('\r\n', '\n')).digest('base64');
  return `'sha256-${hash}'`;
}

/** The page shows text that users chose, so only its own style and script may take effect. */
function contentSecurityPolicy(): string {
  return `default-src 'none'; style-src ${hashSource(style)}; script-src ${hashSource(script)}`;
}

function describeScope({ context, namespace, since, now }: ReportData): string {
  const where = namespace ? `namespace ${namespace}` : 'all namespaces';
  const when = since ? `, since ${formatTime(since)}` : '';
  return `Context ${context}, ${where}${when}. Made at ${formatTime(now)}.`;
}

export function renderReport(data: ReportData): string {
  const { decisions, findings, gaps, context, now } = data;
  const warnings = gaps.map((gap) => html`<p class="gap">Incomplete: ${gap}.</p>`);
  const topUsers = ranking(decisions, ({ user }) => user);
  const topReleases = ranking(decisions, ({ actor, owner }) => actor ?? owner);
  const page = html`<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta http-equiv="Content-Security-Policy" content="${new Html(contentSecurityPolicy())}">
    <title>release-guard report: ${context}</title>
    <style>${new Html(style)}</style>
  </head>
  <body>
    <header><h1>release-guard report</h1><p>${describeScope(data)}</p></header>
    ${warnings}
    <div class="tiles">${tiles(data)}</div>
    <section><h2>Decisions over time</h2>${timeline(decisions, now)}</section>
    <div class="pair">
      <section id="users"><h2>Top users</h2>${topUsers}</section>
      <section id="releases"><h2>Top releases</h2>${topReleases}</section>
    </div>
    <section>
      <h2>Which releases contest which objects</h2>
      ${contestPicture(decisions, findings)}
    </section>
    <section><h2>Findings</h2>${findingsTable(data)}</section>
    <section><h2>Decisions</h2>${decisionsTable(decisions)}</section>
  </body>
</html>
`;
  return page.markup;
}
