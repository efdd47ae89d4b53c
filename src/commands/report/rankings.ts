/** Who was refused. An owner whose object was kept did nothing, so it is never charged. */
import type { StoredDecision } from '../../audit/stored-decision';
import { isRefusalInAnyMode } from '../../model/decision';
import { groupBy } from '../../util/groups';
import { summarise } from '../../util/text';
import {
  type Column,
  counted,
  empty,
  filterLink,
  formatCount,
  html,
  type Html,
  table,
  wrappable,
} from './html';
import { countOf, namespacesOf, type Outcome } from './outcomes';

const REFUSED: Outcome[] = ['refused-delete', 'refused-update'];
const UNENFORCED: Outcome[] = ['unenforced-delete', 'unenforced-update'];

interface Rank {
  name: string;
  refusals: StoredDecision[];
  refused: number;
  unenforced: number;
}

function ranksBy(field: 'user' | 'actor', refusals: StoredDecision[]): Rank[] {
  const ranks: Rank[] = [];
  for (const [name, own] of groupBy(refusals, (decision) => decision[field])) {
    if (!name) continue;
    const refused = countOf(own, ...REFUSED);
    ranks.push({ name, refusals: own, refused, unenforced: countOf(own, ...UNENFORCED) });
  }
  return ranks.sort(
    (left, right) =>
      right.refused - left.refused ||
      right.unenforced - left.unenforced ||
      left.name.localeCompare(right.name),
  );
}

function ranking(id: string, title: string, field: 'user' | 'actor', ranks: Rank[]): Html {
  const who = ({ name, refusals }: Rank): Html => {
    const namespaces = [...new Set(refusals.flatMap(namespacesOf))].sort();
    const where = namespaces.length > 0 ? `in ${summarise(namespaces, 5)}` : '';
    return html`${filterLink({ [field]: name }, wrappable(name))} <small>${where}</small>`;
  };
  const figure = (heading: string, filter: object, outcomes: Outcome[]): Column<Rank> => ({
    title: heading,
    style: 'number',
    cell({ name, refusals }) {
      const count = countOf(refusals, ...outcomes);
      return count > 0 ? filterLink({ [field]: name, ...filter }, formatCount(count)) : 0;
    },
  });
  const columns = [
    { title, cell: who },
    figure('Refused deletes', { outcome: 'refused-delete' }, ['refused-delete']),
    figure('Refused updates', { outcome: 'refused-update' }, ['refused-update']),
    figure('Would-be refusals', { verdict: 'would-refuse' }, UNENFORCED),
  ];
  return table(id, columns, ranks);
}

export function refusedUsers(decisions: StoredDecision[]): Html {
  const ranks = ranksBy('user', decisions.filter(isRefusalInAnyMode));
  if (ranks.length === 0) return empty('No user was refused.');
  return html`
    ${ranking('users', 'User', 'user', ranks)}
    <p class="note">
      Ranked by refusals. A would-be refusal went through, in warn or audit mode.
    </p>`;
}

export function refusedReleases(decisions: StoredDecision[]): Html {
  const refusals = decisions.filter(isRefusalInAnyMode);
  const ranks = ranksBy('actor', refusals);
  if (ranks.length === 0) return empty('No release was refused.');
  const unnamed = refusals.filter(({ actor }) => !actor);
  const count = countOf(unnamed, ...REFUSED, ...UNENFORCED);
  const rest =
    count > 0 ? `This leaves out ${counted(count, 'request')} with no known release.` : '';
  return html`
    ${ranking('releases', 'Release', 'actor', ranks)}
    <p class="note">Only the release behind a request counts, not the object's owner. ${rest}</p>`;
}
