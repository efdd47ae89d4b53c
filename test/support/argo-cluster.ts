import { ARGO_PROGRAMS, ArgoCd } from '../../sandbox/argo-cd';
import { describeCluster, describeWith } from './cluster';

jest.setTimeout(240_000);

/** A control plane with the real Argo CD. runner.js gives such a file only loopback. */
export function describeArgoCd(body) {
  const isSkipped = process.env.NO_NAMESPACE && !process.env.CI;
  (isSkipped ? describe.skip : describeWith(...ARGO_PROGRAMS))('Argo CD', () => {
    describeCluster('on Kubernetes 1.34', {}, (cluster) => {
      beforeAll(async () => {
        if (process.env.NO_NAMESPACE)
          throw new Error('CI must be able to make a network namespace');
        cluster.argo = await ArgoCd.start(cluster.plane);
      });
      afterAll(() => cluster.argo?.stop());
      body(cluster);
    });
  });
}

export const testEach = (chosen, body) =>
  test.concurrent.each(chosen.map((scenario) => [scenario.name, scenario]))(
    '%s',
    (_name, scenario) => body(scenario),
  );
