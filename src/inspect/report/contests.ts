import type { StoredDecision } from '../../audit/stored-decision';
import { isContested } from '../../model/claims';
import { describeObject, objectKey, type ObjectRef } from '../../model/objects';
import { truncate } from '../../util/text';
import type { Finding } from '../../model/finding';
import { empty, formatCount, html, type Html } from './html';

const MAX_OBJECTS = 10;
const MAX_PARTIES = 4;
const ROW = 28;
const LEFT = 340;
const RIGHT = 700;

interface Contest {
  object: ObjectRef;
  /** How often each party was refused. */
  refusals: Map<string, number>;
}

function findContests(decisions: StoredDecision[], findings: Finding[]): Contest[] {
  const contests = new Map<string, Contest>();
  const add = (
    object: ObjectRef,
    parties: (string | null)[],
    refused?: string | null,
    count = 0,
  ): void => {
    const named = new Set(parties.filter((party) => typeof party === 'string'));
    if (!isContested([...named])) return;
    const contest = contests.get(objectKey(object)) ?? {
      object,
      refusals: new Map<string, number>(),
    };
    for (const party of named)
      contest.refusals.set(
        party,
        (contest.refusals.get(party) ?? 0) + (party === refused ? count : 0),
      );
    contests.set(objectKey(object), contest);
  };
  for (const { type, object, releases } of findings)
    if (type === 'contested' && object) add(object, releases);
  for (const { verdict, object, owner, actor, holders, count } of decisions)
    if (verdict.endsWith('refuse')) add(object, [actor, owner, ...holders], actor, count);
  const heat = (contest: Contest): number =>
    [...contest.refusals.values()].reduce((sum, count) => sum + count, 0);
  return [...contests.values()].sort((left, right) => heat(right) - heat(left));
}

/** Releases on the left, objects on the right, and a line for each claim. */
export function contestPicture(decisions: StoredDecision[], findings: Finding[]): Html {
  const all = findContests(decisions, findings);
  if (!all.length) return empty('No object is contested.');
  const shown = all
    .slice(0, MAX_OBJECTS)
    .sort((left, right) => left.object.namespace.localeCompare(right.object.namespace))
    .map(({ object, refusals }) => ({
      object,
      claims: [...refusals].sort((left, right) => right[1] - left[1]).slice(0, MAX_PARTIES),
    }));
  const parties = [...new Set(shown.flatMap(({ claims }) => claims.map(([party]) => party)))];
  const height = Math.max(parties.length, shown.length) * ROW;
  const y = (index: number, count: number): number => ((index + 0.5) * height) / count;
  const middle = (LEFT + RIGHT) / 2;
  const lines = shown.flatMap(({ object, claims }, row) =>
    claims.map(([party, refusals]) => {
      const [from, to] = [y(parties.indexOf(party), parties.length), y(row, shown.length)];
      const title = `${party} ${refusals ? `was refused ${formatCount(refusals)} times on` : 'owns or holds'} ${describeObject(object)}`;
      return html`<path class="${refusals ? 'refused' : 'holds'}" d="M${LEFT} ${from}C${middle} ${from} ${middle} ${to} ${RIGHT} ${to}"><title>${title}</title></path>`;
    }),
  );
  const node = (name: string, x: number, at: number): Html =>
    html`<circle cx="${x}" cy="${at}" r="4"/><text class="name" x="${x === LEFT ? x - 12 : x + 12}" y="${at + 4}" text-anchor="${x === LEFT ? 'end' : 'start'}">${truncate(name, 44)}<title>${name}</title></text>`;
  return html`<svg id="contests" role="img" aria-label="Which releases contest which objects" viewBox="0 0 1110 ${height}">${lines}
${parties.map((party, index) => node(party, LEFT, y(index, parties.length)))}${shown.map(({ object }, index) => node(describeObject(object), RIGHT, y(index, shown.length)))}</svg>
<p class="legend"><span class="verdict refuse">was refused (dashed)</span><span class="verdict allow">owns or holds</span>
<span>${all.length > shown.length ? `The ${shown.length} most contested of ${formatCount(all.length)} objects.` : ''}</span></p>`;
}
