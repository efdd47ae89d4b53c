import { fromElsewhere, lossScenarios, scenarios } from '../scenarios/argo-cd';
import { describeArgoCd, testEach } from '../support/argo-cluster';
import { newArgoStage } from '../support/argo-stage';

describeArgoCd((cluster) => {
  describe('without the guard', () => {
    testEach([...scenarios, ...lossScenarios, ...fromElsewhere], async (scenario) => {
      const outcome = await scenario.run(await newArgoStage(cluster, scenario));
      expect(outcome).toEqual(scenario.always ?? scenario.unguarded);
    });
  });
});
