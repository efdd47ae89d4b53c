/** The table of decisions. Its rows go into the page as JSON, and table.browser.js draws them. */
import { partiesOf, type StoredDecision } from '../../audit/stored-decision';
import { describeObject } from '../../model/objects';
import { printable } from '../../util/text';
import { CSV_HEADER, csvLineOf, originOf } from '../shared/decision-output';
import { empty, html, Html, plainTime } from './html';
import { namespacesOf, OUTCOME_NAMES, outcomeOf, OUTCOMES } from './outcomes';

/** Each column's title, by the field of a row that it shows. */
const COLUMNS = {
  time: 'Last seen',
  operation: 'Request',
  outcome: 'Outcome',
  count: 'Count',
  object: 'Object',
  user: 'User',
  actor: 'Sent by release',
  owner: 'Owner',
};

/** The exact filters, by their names in the URL. The script fills in their choices. */
const FILTERS = {
  user: 'User',
  namespace: 'Namespace',
  release: 'Release, in any role',
  actor: 'Sent by release',
  rule: 'Rule',
  outcome: 'Outcome',
  verdict: 'Verdict',
  object: 'Object',
};

function why(decision: StoredDecision): string {
  const { rule, message, reason, id } = decision;
  const origin = originOf(decision);
  const givenReason = reason ? `. Reason: ${reason}` : '';
  return `${rule}: ${message}${origin ? ` ${origin}` : ''}${givenReason} [${id}]`;
}

/** Programs may read the first eight items from the page, so anything new goes into the last. */
function rowOf(decision: StoredDecision): unknown[] {
  const { lastSeen, verdict, count, object, owner, actor, user, operation, rule } = decision;
  const parties = [owner ?? '', actor ?? ''];
  const more = {
    operation,
    rule,
    outcome: outcomeOf(decision),
    namespace: namespacesOf(decision),
    release: partiesOf(decision),
    csv: csvLineOf(decision),
  };
  const time = plainTime(lastSeen);
  return [time, verdict, count, describeObject(object), ...parties, user, why(decision), more];
}

/** Entities mean nothing in a script element. With no `<` in the JSON, no text can end it. */
function scriptData(id: string, data: unknown): Html {
  const json = JSON.stringify(data, (_key, value: unknown) =>
    typeof value === 'string' ? printable(value) : value,
  );
  const markup = new Html(json.replaceAll('<', '\\u003c'));
  return html`<script type="application/json" id="${id}">${markup}</script>`;
}

/** Without `autocomplete="off"`, Back would put old values into the controls behind the script. */
function controls(): Html {
  const selects = Object.entries(FILTERS).map(
    ([name, title]) => html`
      <label><span>${title}</span><select name="${name}" autocomplete="off"></select></label>`,
  );
  return html`
    <div id="filters" role="search">
      ${selects}
      <label>
        <span>Any text, such as an id</span>
        <input id="search" name="search" type="search" autocomplete="off">
      </label>
    </div>`;
}

function pager(): Html {
  return html`
    <span class="pager">
      <button data-step="-1">Previous</button>
      <button data-step="1">Next</button>
    </span>`;
}

export function decisionsTable(decisions: StoredDecision[]): Html {
  if (decisions.length === 0) return empty('No decisions were stored.');
  const headers = Object.entries(COLUMNS).map(
    ([field, title]) => html`<th data-field="${field}"><button>${title}</button></th>`,
  );
  const labels = OUTCOME_NAMES.map((outcome) => [outcome, OUTCOMES[outcome].label]);
  return html`
    <noscript>
      This table needs JavaScript. <code>release-guard audit -A -o csv</code> has the same rows.
    </noscript>
    ${controls()}
    <div id="results">
      <div class="bar">
        <div>
          <p id="shown" role="status"></p>
          <p id="chosen"><span id="choices"></span> <button id="clear">Clear filters</button></p>
          <p id="subtotals"></p>
        </div>
        <button id="export" data-header="${CSV_HEADER}">Export these rows as CSV</button>
        ${pager()}
      </div>
      <table id="decisions"><thead><tr>${headers}</tr></thead></table>
      <div class="bar last">${pager()}</div>
    </div>
    ${scriptData('rows', decisions.map(rowOf))}
    ${scriptData('outcomes', labels)}`;
}
