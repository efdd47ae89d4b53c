/** Draws parties on the left, objects on the right, and a line for each claim between them. */
import type { StoredDecision } from '../../audit/stored-decision';
import { isContested } from '../../model/claims';
import { describeObject, objectKey, type ObjectRef } from '../../model/objects';
import type { PartyName } from '../../model/party';
import { truncate } from '../../util/text';
import type { Finding } from '../../model/finding';
import { empty, formatCount, html, type Html } from './html';
import { Tally } from './tally';

const MAX_OBJECTS = 10;
const MAX_PARTIES_PER_OBJECT = 4;
const MAX_NAME_LENGTH = 44;

const WIDTH = 1110;
const ROW_HEIGHT = 28;
const PARTIES_X = 340;
const OBJECTS_X = 700;
const LABEL_GAP = 12;

interface Contest {
  object: ObjectRef;
  /** How often each party was refused. A party that only owns or holds the object has 0. */
  refusals: Tally<PartyName>;
}

/** One line of the picture. */
interface Link {
  party: PartyName;
  object: ObjectRef;
  refusals: number;
}

/** Returns the objects that several parties claim, those with the most refusals first. */
function findContests(decisions: StoredDecision[], findings: Finding[]): Contest[] {
  const contests = new Map<string, Contest>();

  function enter(object: ObjectRef, parties: PartyName[]): Contest {
    const key = objectKey(object);
    const contest = contests.get(key) ?? { object, refusals: new Tally<PartyName>() };
    contests.set(key, contest);
    for (const party of parties) contest.refusals.add(party, 0);
    return contest;
  }

  for (const { type, object, releases } of findings) {
    if (type === 'contested' && object && isContested(releases)) enter(object, releases);
  }
  for (const { verdict, object, owner, actor, holders, count } of decisions) {
    const parties = [actor, owner, ...holders].filter((party) => typeof party === 'string');
    if (!verdict.endsWith('refuse') || !isContested(parties)) continue;
    const contest = enter(object, parties);
    if (actor) contest.refusals.add(actor, count);
  }
  return [...contests.values()].sort((left, right) => right.refusals.total - left.refusals.total);
}

function linksOf({ object, refusals }: Contest): Link[] {
  const mostRefused = refusals.top(MAX_PARTIES_PER_OBJECT);
  return mostRefused.map(({ key, count }) => ({ party: key, object, refusals: count }));
}

/** Spreads the items of a column evenly over the picture's height. */
function yOf<Item>(item: Item, column: Item[], height: number): number {
  return ((column.indexOf(item) + 0.5) * height) / column.length;
}

function curve({ party, object, refusals }: Link, fromY: number, toY: number): Html {
  const middle = (PARTIES_X + OBJECTS_X) / 2;
  const path = `M${PARTIES_X} ${fromY}C${middle} ${fromY} ${middle} ${toY} ${OBJECTS_X} ${toY}`;
  const style = refusals > 0 ? 'refused' : 'holds';
  const verb = refusals > 0 ? `was refused ${formatCount(refusals)} times on` : 'owns or holds';
  const title = `${party} ${verb} ${describeObject(object)}`;
  return html`<path class="${style}" d="${path}"><title>${title}</title></path>`;
}

/** The label goes on the outer side of the dot, away from the lines. */
function namedDot(name: string, x: number, y: number): Html {
  const isLeft = x === PARTIES_X;
  const labelX = isLeft ? x - LABEL_GAP : x + LABEL_GAP;
  const anchor = isLeft ? 'end' : 'start';
  const label = html`${truncate(name, MAX_NAME_LENGTH)}<title>${name}</title>`;
  return html`
    <circle cx="${x}" cy="${y}" r="4"/>
    <text class="name" x="${labelX}" y="${y + 4}" text-anchor="${anchor}">${label}</text>`;
}

function legend(shown: number, all: number): Html {
  const note = all > shown ? `The ${shown} most contested of ${formatCount(all)} objects.` : '';
  return html`
    <p class="legend">
      <span class="verdict refuse">was refused (dashed)</span>
      <span class="verdict allow">owns or holds</span>
      <span>${note}</span>
    </p>`;
}

export function contestPicture(decisions: StoredDecision[], findings: Finding[]): Html {
  const all = findContests(decisions, findings);
  if (all.length === 0) return empty('No object is contested.');
  // Contests are mostly within a namespace, so this order makes fewer lines cross.
  const shown = all
    .slice(0, MAX_OBJECTS)
    .sort((left, right) => left.object.namespace.localeCompare(right.object.namespace));

  const links = shown.flatMap(linksOf);
  const parties = [...new Set(links.map(({ party }) => party))];
  const objects = shown.map(({ object }) => object);
  const height = Math.max(parties.length, objects.length) * ROW_HEIGHT;
  const partyY = (party: PartyName): number => yOf(party, parties, height);
  const objectY = (object: ObjectRef): number => yOf(object, objects, height);

  return html`
    <svg id="contests" role="img" aria-label="Which releases contest which objects"
      viewBox="0 0 ${WIDTH} ${height}">
      ${links.map((link) => curve(link, partyY(link.party), objectY(link.object)))}
      ${parties.map((party) => namedDot(party, PARTIES_X, partyY(party)))}
      ${objects.map((object) => namedDot(describeObject(object), OBJECTS_X, objectY(object)))}
    </svg>
    ${legend(shown.length, all.length)}`;
}
