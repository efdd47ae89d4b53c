import { useGuard } from './cluster';
import { awaitSentinel } from './sentinel';
import { newStage } from './stage';

const expected = (value, major) => (typeof value === 'function' ? value(major) : value);

const casesOf = (scenarios) =>
  scenarios.flatMap((scenario) =>
    (scenario.helmless ? [4] : [3, 4]).map((major) => [
      scenario.helmless ? scenario.name : `Helm ${major}: ${scenario.name}`,
      scenario,
      major,
    ]),
  );

const policyOf = (scenario) => JSON.stringify(scenario.policy ?? {});

/**
 * A scenario acts on a stage and returns what happened. With the guard, that must be `guarded`, and
 * the audit entries must be exactly those in `trail`. With `always` in place of `guarded`, it is
 * legitimate work. An expectation may be a function of Helm's version.
 */
export function runGuarded(cluster, scenarios) {
  for (const policy of new Set(scenarios.map(policyOf))) {
    describe(`with the guard and the policy ${policy}`, () => {
      useGuard(cluster, JSON.parse(policy));
      const chosen = scenarios.filter((scenario) => policyOf(scenario) === policy);
      test.concurrent.each(casesOf(chosen))('%s', async (_name, scenario, major) => {
        const stage = await newStage(cluster, major);
        expect(await scenario.run(stage)).toEqual(
          expected(scenario.always ?? scenario.guarded, major),
        );
        await awaitSentinel(cluster);
        expect(stage.trail()).toEqual([...expected(scenario.trail ?? [], major)].sort());
      });
    });
  }
}

/** Shows the harm, which is `unguarded`. Legitimate work must end as it does with the guard. */
export function runUnguarded(cluster, scenarios) {
  describe('without the guard', () => {
    test.concurrent.each(casesOf(scenarios))('%s', async (_name, scenario, major) => {
      expect(await scenario.run(await newStage(cluster, major))).toEqual(
        expected(scenario.always ?? scenario.unguarded, major),
      );
    });
  });
}

/** Creation times are whole seconds, so "older" takes the turn of one. */
export const nextSecond = () =>
  new Promise((resolve) => setTimeout(resolve, 1050 - (Date.now() % 1000)));

export const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();
