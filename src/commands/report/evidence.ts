/** Whether the trail can be believed, and what can still be brought back. */
import type { Verification } from '../../audit/seals/verify';
import { claimRef, describeEnd, type Graced } from '../../model/grace';
import { howToRecover } from '../../model/objects';
import {
  describeEvicted,
  describeVerification,
  evictedWithin,
  type Span,
} from '../shared/trail-account';
import { type Column, empty, html, type Html, table, wrappable } from './html';
import { objectLink } from './losses';

const MAX_PROBLEMS = 100;

export function verificationNote(verification: Verification | undefined, span: Span): Html {
  if (!verification) return html`<p class="note" id="verification">The trail was not verified.</p>`;
  const { problems, head } = verification;
  const shown = problems.slice(0, MAX_PROBLEMS).map(({ message }) => html`<li>${message}</li>`);
  const list = html`<ul>${shown}</ul>To see all, run <code>release-guard audit -A --verify</code>.`;
  const evicted = evictedWithin(head?.evicted ?? [], span).map(
    (one) => html`<p class="note evicted">Note: ${describeEvicted(one)}.</p>`,
  );
  return html`
    <div class="${problems.length > 0 ? 'alert' : 'note'}" id="verification">
      ${describeVerification(verification)} ${problems.length > 0 ? list : ''}
    </div>
    ${evicted}`;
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
