/** Twins are two histories with one namespace and name. Both write the same marks. */
import { countLedgerFindings } from '../../../src/sources/ledger-findings';
import { admitDelete } from '../../support/admission';
import { ago, knowledgeOf, NOW } from '../../support/judge';
import { inConfigMap } from '../../support/objects';
import { holding, HOUR, owned, uninstalling } from '../../support/situations';

const newer = holding('a', { createdAt: ago(60) });
const createdAt = ago(HOUR);

describe.each([
  ['in another namespace', (make, rest) => make('a', { ...rest, createdAt, storedIn: 'flux' })],
  ['by another driver', (make, rest) => inConfigMap(make('a', { ...rest, createdAt }))],
])('an older twin that is stored %s', (_name, older) => {
  test('may not uninstall what the newer holds, and gives nothing up by trying', async () => {
    const knowledge = await knowledgeOf([newer, older(uninstalling)]);
    expect(await admitDelete(knowledge, owned('a'))).toMatchObject({
      response: { allowed: false },
      entry: { verdict: 'refuse', rule: 'held-by-another', code: 404 },
      notes: [],
    });
  });

  test('does give the object up to a release of another name', async () => {
    const knowledge = await knowledgeOf([holding('b'), older(uninstalling)]);
    const { notes } = await admitDelete(knowledge, owned('a'));
    expect(notes).toMatchObject([{ kind: 'surrender', uid: 'u', owner: 'prod/a' }]);
  });

  test('is counted as twins, and not as a contest', async () => {
    const counts = await countLedgerFindings(await knowledgeOf([newer, older(holding)]), NOW);
    expect(counts).toMatchObject({ twins: 1, contested: 0 });
  });

  test('no longer counts once it is uninstalled', async () => {
    const knowledge = await knowledgeOf([newer, older(holding, { status: 'uninstalled' })]);
    expect(await countLedgerFindings(knowledge, NOW)).toMatchObject({ twins: 0 });
  });
});
