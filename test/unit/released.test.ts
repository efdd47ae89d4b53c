/** What commit 1a1fd65 offered and needs no cluster. Additions pass; removals and changes fail. */
import yaml from 'js-yaml';
import { cli, scratchFile } from '../support/cli';
import { flagsIn } from '../support/offered';
import { fixture, fixturePath, fixtureText, keeping, PROSE } from '../support/released';

const reviews = fixture('reviews.json');

function check({ review, at }, ...flags) {
  const records = fixturePath('records.json');
  const args = ['check', '-', '--records', records, '--at', at, '-o', 'json', ...flags];
  return cli(args, { input: JSON.stringify(reviews[review]) });
}

/** An id depends on all that a decision says, so it changes whenever a field is added. */
async function expectSameAnswer(released, ...flags) {
  const { code, stdout, stderr } = await check(released, ...flags);
  expect({ code, stderr }).toMatchObject({ code: released.exitCode });
  const output = JSON.parse(stdout);
  expect(output).toEqual(keeping(released.output, [...PROSE, 'id']));
  expect(output.decisions).toHaveLength(released.output.decisions.length);
}

describe('records with released stamps', () => {
  test.each(fixture('verdicts.json'))('give the same verdict when $situation', (one) =>
    expectSameAnswer(one),
  );
});

// `recordOwners` decides which records are listed, so the cluster test shows its effect.
describe('the released policy', () => {
  const policy = yaml.load(fixtureText('policy.yaml'));

  test.each(fixture('policy-effects.json'))('has the same effect by $key', (effect) => {
    const [key] = effect.key.split('.');
    const file = scratchFile(`${effect.key}.yaml`, yaml.dump({ [key]: policy[key] }));
    return expectSameAnswer(effect, '--policy', file);
  });
});

describe('the released flags', () => {
  test.each(Object.entries(fixture('flags.json')))(
    'of %s keep their names, choices and defaults',
    async (command, flags) => {
      const words = command === 'release-guard' ? [] : [command];
      const { code, stdout } = await cli([...words, '--help']);
      expect(code).toBe(0);
      // An unknown command would print the program's own help.
      expect(stdout).toContain(['Usage: release-guard', ...words].join(' '));
      const current = flagsIn(stdout);
      for (const flag of flags) {
        expect(current.find(({ long }) => long === flag.long)).toEqual(keeping(flag));
      }
    },
  );
});
