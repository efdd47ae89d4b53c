/** Draws each contested object with a line from every party that wants it, and says what to do. */
import { partiesOf, type StoredDecision } from '../../audit/stored-decision';
import { isRefusalInAnyMode } from '../../model/decision';
import type { Finding } from '../../model/finding';
import { howToExplain, objectKey, type ObjectRef } from '../../model/objects';
import { groupBy } from '../../util/groups';
import { counted, empty, html, type Html, wrappable } from './html';
import { objectLink } from './losses';
import { countOf, OUTCOME_NAMES, type Outcome } from './outcomes';

interface Contest {
  object: ObjectRef;
  /** Those that were enforced, and those that were not. */
  refusals: StoredDecision[];
  /** Present if the scan finds the object contested now. */
  finding?: Finding;
}

/** What a line says that a party did: a noun, and what became of it. */
const DEEDS: [Outcome, string, string][] = [
  ['refused-delete', 'delete', 'refused'],
  ['refused-update', 'update', 'refused'],
  ['unenforced-delete', 'delete', 'went through'],
  ['unenforced-update', 'update', 'went through'],
];

/** Those that are still open come first, and then those with the most refusals. */
function findContests(decisions: StoredDecision[], findings: Finding[]): Contest[] {
  const contests = new Map<string, Contest>();
  for (const finding of findings) {
    const { type, object, releases } = finding;
    if (type !== 'contested' || !object || new Set(releases).size < 2) continue;
    contests.set(objectKey(object), { object, refusals: [], finding });
  }
  for (const decision of decisions.filter(isRefusalInAnyMode)) {
    if (partiesOf(decision).length < 2) continue;
    const { object } = decision;
    const contest = contests.get(objectKey(object)) ?? { object, refusals: [] };
    contest.refusals.push(decision);
    contests.set(objectKey(object), contest);
  }
  const weight = ({ refusals }: Contest): number => countOf(refusals, ...OUTCOME_NAMES);
  return [...contests.values()].sort(
    (left, right) => Number(!left.finding) - Number(!right.finding) || weight(right) - weight(left),
  );
}

function line(party: string, style: string, label: string): Html {
  return html`<li><span>${wrappable(party)}</span> <i class="${style}">${label}</i></li>`;
}

function linesOf({ refusals, finding }: Contest): Html[] {
  const bySender = groupBy(refusals, ({ actor, user }) => actor ?? `user ${user}`);
  const senders = [...bySender].flatMap(([sender, own]) =>
    DEEDS.flatMap(([outcome, noun, result]) => {
      const count = countOf(own, outcome);
      return count > 0 ? [line(sender, outcome, `${counted(count, noun)} ${result}`)] : [];
    }),
  );
  const parties = new Set([...refusals.flatMap(partiesOf), ...(finding?.releases ?? [])]);
  const others = [...parties]
    .filter((party) => !bySender.has(party))
    .map((party) => {
      const label = finding?.releases.includes(party) ? 'owns or holds it' : 'owned or held it';
      return line(party, 'holds', label);
    });
  return [...senders, ...others];
}

function adviceOn({ object, refusals, finding }: Contest): Html {
  if (finding) {
    return html`<b>Still contested.</b> Leave it to one deployer: <code>${finding.fix}</code>`;
  }
  const explain = html`<code>${howToExplain(object)}</code>`;
  if (countOf(refusals, 'unenforced-delete') > 0) {
    return html`<b>A delete went through.</b> See whether it is back, or how to recover it:
      ${explain}`;
  }
  return html`Check that only one deployer still lists it: ${explain}`;
}

export function contestList(decisions: StoredDecision[], findings: Finding[]): Html {
  const contests = findContests(decisions, findings);
  if (contests.length === 0) return empty('No contested object was found.');
  const items = contests.map(
    (contest) => html`
      <li class="contest">
        <ul>${linesOf(contest)}</ul>
        <h3>${objectLink(contest.object)}</h3>
        <p>${adviceOn(contest)}</p>
      </li>`,
  );
  return html`<ol id="contests" class="foldable">${items}</ol>`;
}
