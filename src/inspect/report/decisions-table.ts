/** The table of decisions. Its rows go into the page as JSON, and table.browser.js draws them. */
import type { StoredDecision } from '../../audit/stored-decision';
import { VERDICTS } from '../../model/decision';
import { describeObject } from '../../model/objects';
import { printable } from '../../util/text';
import { empty, html, Html } from './html';
import script from './table.browser.js';

const COLUMNS = ['Last seen (UTC)', 'Verdict', 'Count', 'Object', 'Owner', 'Actor', 'User', 'Why'];

type Cell = string | number;

function why({ rule, message, reason, id }: StoredDecision): string {
  const givenReason = reason ? `. Reason: ${reason}` : '';
  return `${rule}: ${message}${givenReason} [${id}]`;
}

function cellsOf(decision: StoredDecision): Cell[] {
  const { lastSeen, verdict, count, object, owner, actor, user } = decision;
  const time = lastSeen.slice(0, 'YYYY-MM-DDThh:mm:ss'.length).replace('T', ' ');
  const parties = [owner ?? '', actor ?? ''];
  const cells = [time, verdict, count, describeObject(object), ...parties, user, why(decision)];
  return cells.map((cell) => (typeof cell === 'string' ? printable(cell) : cell));
}

/** Entities mean nothing in a script element. With no `<` in the JSON, no text can end it. */
function asScriptData(rows: Cell[][]): Html {
  return new Html(JSON.stringify(rows).replaceAll('<', '\\u003c'));
}

function controls(): Html {
  const options = VERDICTS.map((verdict) => html`<option>${verdict}</option>`);
  return html`
    <p class="controls">
      <input id="search" type="search" aria-label="Filter"
        placeholder="Filter by user, release, object or id">
      <select id="verdict" aria-label="Verdict">
        <option value="">every verdict</option>
        ${options}
      </select>
      <span id="shown" role="status"></span>
      <button id="previous">Previous</button>
      <button id="next">Next</button>
    </p>`;
}

export function decisionsTable(decisions: StoredDecision[]): Html {
  if (decisions.length === 0) return empty('No decisions were stored.');
  const headers = COLUMNS.map((column) => html`<th><button>${column}</button></th>`);
  return html`
    ${controls()}
    <div class="scroll">
      <table id="decisions"><thead><tr>${headers}</tr></thead><tbody></tbody></table>
    </div>
    <noscript>
      This table needs JavaScript. <code>release-guard audit -A -o csv</code> has the same rows.
    </noscript>
    <script type="application/json" id="rows">${asScriptData(decisions.map(cellsOf))}</script>
    <script>${new Html(script)}</script>`;
}
