/** Draws the decisions as stacked bars. Days are counted from 1970, in UTC. */
import { type Verdict, VERDICTS } from '../../model/decision';
import type { StoredDecision } from '../../audit/stored-decision';
import { DAY } from '../../util/time';
import { empty, formatCount, html, type Html } from './html';
import { Tally } from './tally';

const WIDTH = 1100;
const HEIGHT = 190;
const MARGIN = { left: 56, top: 10, bottom: 26 };
const MIN_DAYS = 7;
const MAX_BARS = 90;
const MAX_DATE_LABELS = 12;
/** The share of a column's width that stays free on each side of its bar. */
const BAR_GAP = 0.12;
/** From the bottom of a bar to its top. */
const STACKING: Verdict[] = [
  'refuse',
  'would-refuse',
  'restore',
  'would-restore',
  'retry',
  'warn',
  'allow',
];

interface Bar {
  /** Its first day, as YYYY-MM-DD. */
  date: string;
  verdicts: Tally<Verdict>;
}

interface Scale {
  /** The count at the top of the chart. */
  top: number;
  columnWidth: number;
}

/** A stored decision never spans two UTC days, so bars of whole days are exact. */
function dayOf(decision: StoredDecision): number {
  return Math.floor(Date.parse(decision.lastSeen) / DAY);
}

function dayRange(decisions: StoredDecision[], now: number): { first: number; last: number } {
  const days = [...new Set(decisions.map(dayOf))];
  const last = Math.max(Math.floor(now / DAY), ...days);
  const first = Math.min(last - MIN_DAYS + 1, ...days);
  return { first, last };
}

function countInBars(decisions: StoredDecision[], now: number): { bars: Bar[]; days: number } {
  const { first, last } = dayRange(decisions, now);
  const days = Math.ceil((last - first + 1) / MAX_BARS);
  const bars: Bar[] = [];
  for (let day = first; day <= last; day += days) {
    const date = new Date(day * DAY).toISOString().slice(0, 'YYYY-MM-DD'.length);
    bars.push({ date, verdicts: new Tally() });
  }
  for (const decision of decisions) {
    const index = Math.floor((dayOf(decision) - first) / days);
    bars[index]?.verdicts.add(decision.verdict, decision.count);
  }
  return { bars, days };
}

/** An even, round number at or above the value, so that the middle grid line is whole too. */
function roundUp(value: number): number {
  const half = Math.max(1, value / 2);
  const unit = 10 ** Math.floor(Math.log10(half));
  return Math.ceil(half / unit) * unit * 2;
}

function yOf(count: number, { top }: Scale): number {
  return MARGIN.top + HEIGHT * (1 - count / top);
}

function gridLine(count: number, scale: Scale): Html {
  const y = yOf(count, scale);
  return html`
    <line x1="${MARGIN.left}" x2="${WIDTH}" y1="${y}" y2="${y}"/>
    <text x="${MARGIN.left - 8}" y="${y + 4}" text-anchor="end">${formatCount(count)}</text>`;
}

function stack({ date, verdicts }: Bar, index: number, scale: Scale): Html[] {
  const x = MARGIN.left + (index + BAR_GAP) * scale.columnWidth;
  const width = (1 - 2 * BAR_GAP) * scale.columnWidth;
  const blocks: Html[] = [];
  let stacked = 0;
  for (const verdict of STACKING) {
    const count = verdicts.countOf(verdict);
    if (count === 0) continue;
    stacked += count;
    const y = yOf(stacked, scale);
    const height = (HEIGHT * count) / scale.top;
    blocks.push(html`
      <rect class="${verdict}" x="${x}" width="${width}" y="${y}" height="${height}">
        <title>${date}: ${formatCount(count)} ${verdict}</title>
      </rect>`);
  }
  return blocks;
}

/** The labels are spaced from the right, so that the latest bar always has one. */
function dateLabels(bars: Bar[], scale: Scale): Html[] {
  const spacing = Math.ceil(bars.length / MAX_DATE_LABELS);
  const y = yOf(0, scale) + 18;
  return bars.flatMap(({ date }, index) => {
    if ((bars.length - 1 - index) % spacing !== 0) return [];
    const x = MARGIN.left + (index + 0.5) * scale.columnWidth;
    const monthAndDay = date.slice('YYYY-'.length);
    return [html`<text x="${x}" y="${y}" text-anchor="middle">${monthAndDay}</text>`];
  });
}

function legend(decisions: StoredDecision[], daysPerBar: number): Html {
  const seen = new Set(decisions.map(({ verdict }) => verdict));
  const keys = VERDICTS.filter((verdict) => seen.has(verdict)).map(
    (verdict) => html`<span class="verdict ${verdict}">${verdict}</span>`,
  );
  const period = daysPerBar === 1 ? 'one day' : `${daysPerBar} days`;
  return html`<p class="legend">${keys}<span>Each bar is ${period}, UTC.</span></p>`;
}

export function timeline(decisions: StoredDecision[], now: number): Html {
  if (decisions.length === 0) return empty('No decisions were stored.');
  const { bars, days } = countInBars(decisions, now);
  const top = roundUp(Math.max(...bars.map(({ verdicts }) => verdicts.total)));
  const scale = { top, columnWidth: (WIDTH - MARGIN.left) / bars.length };
  return html`
    <svg id="timeline" role="img" aria-label="Decisions per day, by verdict"
      viewBox="0 0 ${WIDTH + 10} ${HEIGHT + MARGIN.top + MARGIN.bottom}">
      ${[0, top / 2, top].map((count) => gridLine(count, scale))}
      ${bars.map((bar, index) => stack(bar, index, scale))}
      ${dateLabels(bars, scale)}
    </svg>
    ${legend(decisions, days)}`;
}
