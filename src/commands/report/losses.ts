/** The deletes that destroyed state or that only the mode let through, and what can come back. */
import type { StoredDecision } from '../../audit/stored-decision';
import { claimRef, describeEnd, type Graced } from '../../model/grace';
import { describeObject, howToRecover, type ObjectRef } from '../../model/objects';
import {
  type Column,
  empty,
  filterLink,
  html,
  type Html,
  table,
  timestamp,
  wrappable,
} from './html';
import { outcomeOf, OUTCOMES } from './outcomes';

export function objectLink(object: ObjectRef): Html {
  const name = describeObject(object);
  return filterLink({ object: name }, wrappable(name));
}

function whatWent({ object, volume, contents }: StoredDecision): Html {
  const details = [];
  if (volume) details.push(`Its volume was ${volume}.`);
  if (contents) details.push(`With it went ${contents.join(', ')}.`);
  return html`${objectLink(object)} <small>${details.join(' ')}</small>`;
}

function causeOf(decision: StoredDecision): string {
  const { rule, mode } = decision;
  if (outcomeOf(decision) !== 'loss') return `${rule}, in ${mode} mode`;
  return rule === 'no-grace' ? 'Its volume could not be retained.' : 'The policy does not keep it.';
}

function whyLetThrough(decision: StoredDecision): Html {
  const outcome = outcomeOf(decision);
  return html`<span class="key ${outcome}">${OUTCOMES[outcome].label}</span>
    <small>${causeOf(decision)}</small>`;
}

function sender({ user, actor }: StoredDecision): Html {
  return html`${wrappable(user)} <small>${actor ? `through ${actor}` : ''}</small>`;
}

const COLUMNS: Column<StoredDecision>[] = [
  { title: 'Last seen', style: 'tight', cell: ({ lastSeen }) => timestamp(lastSeen) },
  { title: 'Object', cell: whatWent },
  { title: 'Deleted by', cell: sender },
  { title: 'Why it went through', cell: whyLetThrough },
];

export function lossesTable(decisions: StoredDecision[]): Html {
  const losses = decisions
    .filter((decision) => ['loss', 'unenforced-delete'].includes(outcomeOf(decision)))
    .sort((left, right) => right.lastSeen.localeCompare(left.lastSeen));
  if (losses.length === 0) return empty('No loss of state or unenforced delete was stored.');
  return html`
    ${table('losses', COLUMNS, losses)}
    <p class="note">
      The guard did not stop these deletes. To see what has become of an object, run
      <code>release-guard explain KIND/NAME -n NAMESPACE</code>. To rebuild it from its release's
      record, see <code>release-guard recover --help</code>.
    </p>`;
}

const VOLUME_COLUMNS: Column<Graced>[] = [
  { title: 'Claim', cell: ({ grace }) => objectLink(claimRef(grace)) },
  { title: 'Volume', cell: ({ volume }) => wrappable(volume.metadata.name ?? '') },
  { title: 'Retained until', style: 'tight', cell: describeEnd },
  {
    title: 'To bring it back',
    cell: ({ grace }) => html`<code>${howToRecover(claimRef(grace))}</code>`,
  },
];

export function volumesTable(retained: Graced[] | undefined): Html {
  if (!retained) return empty('You may not list volumes.');
  if (retained.length === 0) return empty('No volume is retained.');
  return table('volumes', VOLUME_COLUMNS, retained);
}
