import { createHash } from 'node:crypto';
import { VERDICTS } from '../../model/decision';
import type { StoredDecision } from '../../audit/stored-decision';
import { describeObject } from '../../model/objects';
import { printable } from '../../util/text';
import { formatTime } from '../../util/time';
import type { Finding } from '../../model/finding';
import { contestPicture } from './contests';
import { empty, formatCount, html, Html } from './html';
import style from './page.css';
import script from './table.browser.js';
import { timeline } from './timeline';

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

const COLUMNS = ['Last seen (UTC)', 'Verdict', 'Count', 'Object', 'Owner', 'Actor', 'User', 'Why'];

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
  const counts = new Map<string, number>();
  for (const decision of decisions) {
    const name = nameOf(decision);
    if (name) counts.set(name, (counts.get(name) ?? 0) + decision.count);
  }
  const top = [...counts].sort((left, right) => right[1] - left[1]).slice(0, 5);
  if (!top[0]) return empty('None.');
  const [[, most]] = top;
  return html`<ol class="ranking">${top.map(([name, count]) => html`<li><span>${name}</span><progress max="${most}" value="${count}"></progress><b>${formatCount(count)}</b></li>`)}</ol>`;
}

function findingsTable({ findings, gaps }: ReportData): Html {
  if (!findings.length)
    return empty(
      gaps.length ? 'Nothing was found in what could be looked at.' : 'The scan found nothing.',
    );
  const rows = findings.map(
    ({ type, message, fix }) =>
      html`<tr><td class="tight">${type}</td><td>${message}</td><td><code>${fix}</code></td></tr>`,
  );
  return html`<div class="scroll"><table id="findings"><thead><tr><th>Type</th><th>Finding</th><th>Fix</th></tr></thead><tbody>${rows}</tbody></table></div>`;
}

function decisionsTable(decisions: StoredDecision[]): Html {
  if (!decisions.length) return empty('No decisions were recorded.');
  const rows = decisions.map(
    ({ lastSeen, verdict, count, object, owner, actor, user, rule, message, reason, id }) =>
      [
        lastSeen.slice(0, 19).replace('T', ' '),
        verdict,
        count,
        describeObject(object),
        owner ?? '',
        actor ?? '',
        user,
        `${rule}: ${message}${reason ? `. Reason: ${reason}` : ''} [${id}]`,
      ].map((cell) => (typeof cell === 'string' ? printable(cell) : cell)),
  );
  return html`<p class="controls"><input id="search" type="search" aria-label="Filter" placeholder="Filter by user, release, object or id">
<select id="verdict" aria-label="Verdict"><option value="">every verdict</option>${VERDICTS.map((verdict) => html`<option>${verdict}</option>`)}</select>
<span id="shown" role="status"></span><button id="previous">Previous</button><button id="next">Next</button></p>
<div class="scroll"><table id="decisions"><thead><tr>${COLUMNS.map((column) => html`<th><button>${column}</button></th>`)}</tr></thead><tbody></tbody></table></div>
<noscript>This table needs JavaScript. <code>release-guard audit -A -o csv</code> has the same records.</noscript>
<script type="application/json" id="rows">${new Html(JSON.stringify(rows).replaceAll('<', '\\u003c'))}</script><script>${new Html(script)}</script>`;
}

function allowed(source: string): string {
  return `'sha256-${createHash('sha256').update(source.replaceAll('\r\n', '\n')).digest('base64')}'`;
}

export function renderReport(data: ReportData): string {
  const { decisions, findings, gaps, context, namespace, since, now } = data;
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src ${allowed(style)}; script-src ${allowed(script)}">
<title>release-guard report: ${context}</title><style>${new Html(style)}</style></head>
<body><header><h1>release-guard report</h1>
<p>Context ${context}, ${namespace ? `namespace ${namespace}` : 'all namespaces'}${since ? `, since ${formatTime(since)}` : ''}. Made at ${formatTime(now)}.</p></header>
${gaps.map((gap) => html`<p class="gap">Incomplete: ${gap}.</p>`)}
<div class="tiles">${tiles(data)}</div>
<section><h2>Decisions over time</h2>${timeline(decisions, now)}</section>
<div class="pair"><section id="users"><h2>Top users</h2>${ranking(decisions, (decision) => decision.user)}</section>
<section id="releases"><h2>Top releases</h2>${ranking(decisions, (decision) => decision.actor ?? decision.owner)}</section></div>
<section><h2>Which releases contest which objects</h2>${contestPicture(decisions, findings)}</section>
<section><h2>Findings</h2>${findingsTable(data)}</section>
<section><h2>Decisions</h2>${decisionsTable(decisions)}</section>
</body></html>
`.markup;
}
