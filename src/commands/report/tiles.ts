/** The page's headline figures: one tile for each outcome. */
import type { StoredDecision } from '../../audit/stored-decision';
import { counted, filterLink, formatCount, html, type Html } from './html';
import { countOf, type Outcome, OUTCOME_NAMES, OUTCOMES } from './outcomes';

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

export function tiles(decisions: StoredDecision[], since: number | undefined): Html {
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
