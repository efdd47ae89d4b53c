import { type Verdict, VERDICTS } from '../../model/decision';
import type { StoredDecision } from '../../audit/stored-decision';
import { DAY } from '../../util/time';
import { empty, formatCount, html, type Html } from './html';

const WIDTH = 1100;
const HEIGHT = 190;
const MARGIN = { left: 56, top: 10, bottom: 26 };
const MIN_DAYS = 7;
const MAX_BARS = 90;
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

/** An even, round number at or above the value, so that the middle grid line is whole too. */
function roundUp(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(1, value / 2)));
  return Math.max(1, Math.ceil(value / 2 / unit)) * unit * 2;
}

/** A record never spans two UTC days, so bars of whole days are exact. */
export function timeline(decisions: StoredDecision[], now: number): Html {
  if (!decisions.length) return empty('No decisions were recorded.');
  const dayOf = (decision: StoredDecision): number =>
    Math.floor(Date.parse(decision.lastSeen) / DAY);
  const last = decisions.reduce(
    (latest, decision) => Math.max(latest, dayOf(decision)),
    Math.floor(now / DAY),
  );
  const first = decisions.reduce(
    (earliest, decision) => Math.min(earliest, dayOf(decision)),
    last - MIN_DAYS + 1,
  );
  const daysPerBar = Math.ceil((last - first + 1) / MAX_BARS);
  const bars = Array.from(
    { length: Math.floor((last - first) / daysPerBar) + 1 },
    () => new Map<Verdict, number>(),
  );
  for (const decision of decisions) {
    const bar = bars[Math.floor((dayOf(decision) - first) / daysPerBar)];
    bar?.set(decision.verdict, (bar.get(decision.verdict) ?? 0) + decision.count);
  }
  const top = roundUp(
    Math.max(...bars.map((bar) => [...bar.values()].reduce((sum, count) => sum + count, 0))),
  );
  const step = (WIDTH - MARGIN.left) / bars.length;
  const y = (count: number): number => MARGIN.top + HEIGHT * (1 - count / top);
  const grid = [0, top / 2, top].map(
    (count) =>
      html`<line x1="${MARGIN.left}" x2="${WIDTH}" y1="${y(count)}" y2="${y(count)}"/><text x="${MARGIN.left - 8}" y="${y(count) + 4}" text-anchor="end">${formatCount(count)}</text>`,
  );
  const columns = bars.map((bar, index) => {
    const date = new Date((first + index * daysPerBar) * DAY).toISOString().slice(0, 10);
    const x = MARGIN.left + index * step;
    let stacked = 0;
    const blocks = STACKING.filter((verdict) => bar.has(verdict)).map((verdict) => {
      const count = bar.get(verdict) ?? 0;
      stacked += count;
      return html`<rect class="${verdict}" x="${x + step * 0.12}" width="${step * 0.76}" y="${y(stacked)}" height="${(HEIGHT * count) / top}"><title>${date}: ${formatCount(count)} ${verdict}</title></rect>`;
    });
    const isLabelled = (bars.length - 1 - index) % Math.ceil(bars.length / 12) === 0;
    return html`${blocks}${isLabelled ? html`<text x="${x + step / 2}" y="${y(0) + 18}" text-anchor="middle">${date.slice(5)}</text>` : ''}`;
  });
  const legend = VERDICTS.filter((verdict) => bars.some((bar) => bar.has(verdict))).map(
    (verdict) => html`<span class="verdict ${verdict}">${verdict}</span>`,
  );
  return html`<svg id="timeline" role="img" aria-label="Decisions per day, by verdict" viewBox="0 0 ${WIDTH + 10} ${HEIGHT + MARGIN.top + MARGIN.bottom}">${grid}${columns}</svg>
<p class="legend">${legend}<span>Each bar is ${daysPerBar === 1 ? 'one day' : `${daysPerBar} days`}, UTC.</span></p>`;
}
