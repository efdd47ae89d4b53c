/**
 * Draws the decisions as stacked bars, and under them a strip that shows when the guard ran.
 *
 * The picture has no viewBox, and its widths are percentages. It therefore narrows on a phone while
 * its text keeps its size. Days are counted from 1970, in UTC.
 */
import type { Period } from '../../audit/runs/periods';
import type { StoredDecision } from '../../audit/stored-decision';
import { groupBy } from '../../util/groups';
import { DAY } from '../../util/time';
import { coverageLegend, COVERAGES } from './coverage';
import { formatCount, html, type Html, plainTime } from './html';
import { countOf, OUTCOME_NAMES, OUTCOMES } from './outcomes';

const TOP = 8;
const BARS_HEIGHT = 160;
const STRIP = { y: TOP + BARS_HEIGHT + 8, height: 16 };
const DATES_Y = STRIP.y + STRIP.height + 18;
const MAX_BARS = 90;
const MAX_DATE_LABELS = 12;
/** A phone has room for one date in this many. */
const NARROW_SPACING = 3;
/** The share of a column's width that stays free on each side of its bar. */
const BAR_GAP = 0.12;
/** As a share of the width. An outage of a minute must still be seen in a month. */
const MIN_PERIOD_WIDTH = 0.004;

interface Bar {
  /** Its first day, as YYYY-MM-DD. */
  date: string;
  decisions: StoredDecision[];
}

interface Chart {
  bars: Bar[];
  firstDay: number;
  daysPerBar: number;
  /** The count at the top. */
  top: number;
}

/** A stored decision never spans two UTC days, so bars of whole days are exact. */
function dayOf(decision: StoredDecision): number {
  return Math.floor(Date.parse(decision.lastSeen) / DAY);
}

/** An even, round number at or above the value, so that the middle grid line is whole too. */
function roundUp(value: number): number {
  const half = Math.max(1, value / 2);
  const unit = 10 ** Math.floor(Math.log10(half));
  return Math.ceil(half / unit) * unit * 2;
}

function layOut(decisions: StoredDecision[], from: number, now: number): Chart {
  const days = [...new Set(decisions.map(dayOf))];
  const lastDay = Math.max(Math.floor(now / DAY), ...days);
  const firstDay = Math.min(Math.floor(from / DAY), lastDay, ...days);
  const daysPerBar = Math.ceil((lastDay - firstDay + 1) / MAX_BARS);
  const byBar = groupBy(decisions, (one) => Math.floor((dayOf(one) - firstDay) / daysPerBar));
  const bars: Bar[] = [];
  for (let day = firstDay; day <= lastDay; day += daysPerBar) {
    const date = plainTime(day * DAY).slice(0, 'YYYY-MM-DD'.length);
    bars.push({ date, decisions: byBar.get(bars.length) ?? [] });
  }
  const top = roundUp(Math.max(...bars.map((bar) => countOf(bar.decisions, ...OUTCOME_NAMES))));
  return { bars, firstDay, daysPerBar, top };
}

function percent(share: number): string {
  return `${(100 * share).toFixed(3)}%`;
}

function yOf(count: number, { top }: Chart): number {
  return TOP + BARS_HEIGHT * (1 - count / top);
}

function gridLine(count: number, chart: Chart): Html {
  const y = yOf(count, chart);
  const label = count.toLocaleString('en-US', { notation: 'compact' });
  return html`
    <line x2="100%" y1="${y}" y2="${y}"/>
    <text x="-8" y="${y + 4}" text-anchor="end">${label}</text>`;
}

function stack({ date, decisions }: Bar, index: number, chart: Chart): Html[] {
  const x = percent((index + BAR_GAP) / chart.bars.length);
  const width = percent((1 - 2 * BAR_GAP) / chart.bars.length);
  const blocks: Html[] = [];
  let stacked = 0;
  for (const outcome of OUTCOME_NAMES) {
    const count = countOf(decisions, outcome);
    if (count === 0) continue;
    stacked += count;
    const y = yOf(stacked, chart);
    const height = (BARS_HEIGHT * count) / chart.top;
    blocks.push(html`
      <rect class="${outcome}" x="${x}" width="${width}" y="${y}" height="${height}">
        <title>${date}, ${OUTCOMES[outcome].title}: ${formatCount(count)}</title>
      </rect>`);
  }
  return blocks;
}

/** Short periods are widened, so they are drawn last, on top of their neighbours. */
function strip(periods: Period[], { bars, firstDay, daysPerBar }: Chart): Html[] {
  const span = bars.length * daysPerBar * DAY;
  const lengthOf = ({ from, until }: Period): number => until - from;
  const isEnforcing = ({ coverage }: Period): number => Number(coverage === 'enforce');
  const inDrawingOrder = periods.toSorted(
    (left, right) => isEnforcing(right) - isEnforcing(left) || lengthOf(right) - lengthOf(left),
  );
  return inDrawingOrder.map((period) => {
    const { from, until, coverage } = period;
    const x = percent((from - firstDay * DAY) / span);
    const width = percent(Math.max(lengthOf(period) / span, MIN_PERIOD_WIDTH));
    return html`
      <rect class="${coverage}" x="${x}" width="${width}" y="${STRIP.y}" height="${STRIP.height}">
        <title>${COVERAGES[coverage].label}: ${plainTime(from)} to ${plainTime(until)}</title>
      </rect>`;
  });
}

/** The labels are spaced from the right, so that the latest bar always has one. */
function dateLabels({ bars }: Chart): Html[] {
  const spacing = Math.ceil(bars.length / MAX_DATE_LABELS);
  return bars.flatMap(({ date }, index) => {
    const place = (bars.length - 1 - index) / spacing;
    if (!Number.isInteger(place)) return [];
    const style = place % NARROW_SPACING === 0 ? 'date' : 'date wide-only';
    const x = percent((index + 0.5) / bars.length);
    const monthAndDay = date.slice('YYYY-'.length);
    return [html`<text class="${style}" x="${x}" y="${DATES_Y}">${monthAndDay}</text>`];
  });
}

function outcomeLegend(decisions: StoredDecision[]): Html[] {
  const seen = OUTCOME_NAMES.filter((outcome) => countOf(decisions, outcome) > 0);
  if (seen.length === 0) return [html`<span>No decisions were stored.</span>`];
  return seen.map((name) => html`<span class="key ${name}">${OUTCOMES[name].title}</span>`);
}

export function timeline(
  decisions: StoredDecision[],
  periods: Period[],
  { from, now }: { from: number; now: number },
): Html {
  const chart = layOut(decisions, from, now);
  const { bars, daysPerBar, top } = chart;
  const barLength = daysPerBar === 1 ? 'day' : `${daysPerBar} days`;
  return html`
    <div class="chart">
      <svg id="timeline" role="img" height="${DATES_Y + 6}"
        aria-label="Decisions by outcome, and when the guard ran. The tables have the same data.">
        ${[0, top / 2, top].map((count) => gridLine(count, chart))}
        <g id="bars">${bars.map((bar, index) => stack(bar, index, chart))}</g>
        <text x="-8" y="${STRIP.y + 12}" text-anchor="end">guard</text>
        <g id="strip">${strip(periods, chart)}</g>
        ${dateLabels(chart)}
      </svg>
    </div>
    <dl class="legend">
      <dt>Decisions per ${barLength}</dt><dd>${outcomeLegend(decisions)}</dd>
      <dt>The guard</dt><dd id="coverage">${coverageLegend(periods)}</dd>
    </dl>`;
}
