import { useGuard } from './cluster';
import { awaitSentinel } from './sentinel';
import { newStage } from './stage';

/**
 * A scenario acts on a stage and returns what happened. It runs without the guard, expecting
 * `unguarded`, and with it, expecting `guarded` and exactly the audit entries in `trail`. With
 * `always` in their place, it is legitimate work that must end the same either way. An expectation
 * may be a function of Helm's version.
 */
export function runScenarios(cluster, scenarios) {
  const expected = (value, major) => (typeof value === 'function' ? value(major) : value);
  const cases = (chosen) =>
    chosen.flatMap((scenario) =>
      (scenario.helmless ? [4] : [3, 4]).map((major) => [
        scenario.helmless ? scenario.name : `Helm ${major}: ${scenario.name}`,
        scenario,
        major,
      ]),
    );

  describe('without the guard', () => {
    test.concurrent.each(cases(scenarios))('%s', async (_name, scenario, major) => {
      expect(await scenario.run(await newStage(cluster, major))).toEqual(
        expected(scenario.always ?? scenario.unguarded, major),
      );
    });
  });

  for (const policy of new Set(
    scenarios.map((scenario) => JSON.stringify(scenario.policy ?? {})),
  )) {
    describe(`with the guard and the policy ${policy}`, () => {
      useGuard(cluster, JSON.parse(policy));
      test.concurrent.each(
        cases(scenarios.filter((scenario) => JSON.stringify(scenario.policy ?? {}) === policy)),
      )('%s', async (_name, scenario, major) => {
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

/** Creation times are whole seconds, so "older" takes the turn of one. */
export const nextSecond = () =>
  new Promise((resolve) => setTimeout(resolve, 1050 - (Date.now() % 1000)));

export const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();
