import { succeeded } from '../../sandbox/processes';
import { Tofu } from '../../sandbox/tofu';
import { describeCluster, describeWith, useGuard } from '../support/cluster';
import { configMaps } from '../support/objects';
import { runGuarded } from '../support/scenarios';
import { newStage } from '../support/stage';
import scenarios, { prepareMove, PROGRAMS } from '../scenarios/terraform';

/** What any sign of the guard in a program's output would contain. */
const WARNING = /warning|rg-[0-9a-f]{16}/i;

/** Runs a step of a pipeline, and straight after it the check that docs/deployers.md advises. */
async function checked(t, step) {
  const start = new Date().toISOString();
  const { output } = await step();
  const flags = ['-n', t.ns, '--since', start, '--exit-code', '-o', 'json'];
  const { code, stdout } = await t.cli(['audit', ...flags]);
  const found = JSON.parse(stdout).map(({ rule, verdict }) => `${rule}:${verdict}`);
  return { output, code, found: found.sort() };
}

function warnMode(cluster) {
  useGuard(cluster, { mode: 'warn', directDeletes: 'deny' });

  test.concurrent('OpenTofu shows no warning, and audit --exit-code tells', async () => {
    const t = await newStage(cluster);
    const metadata = { name: 'x', namespace: t.ns };
    const resource = { kubernetes_config_map_v1: { x: { metadata } } };
    const tofu = await new Tofu(t.plane).init('kubernetesProvider');
    expect(await checked(t, () => succeeded(tofu.apply({ resource })))).toMatchObject({
      code: 0,
      found: [],
    });
    await t.install('a', configMaps('x'), '--take-ownership');
    const byKubectl = await t.kubectl(['delete', 'configmap', 'x', '--dry-run=server']);
    expect(byKubectl.output).toMatch(WARNING);
    expect(await checked(t, () => succeeded(tofu.destroy()))).toEqual({
      output: expect.not.stringMatching(WARNING),
      code: 1,
      found: ['direct-delete:would-refuse'],
    });
    expect(await t.remaining()).toEqual([]);
  });

  test.concurrent('helmfile shows no warning, and audit --exit-code tells', async () => {
    const t = await newStage(cluster, 3);
    const { move, fate } = await prepareMove(t);
    expect(await checked(t, move)).toEqual({
      output: expect.not.stringMatching(WARNING),
      code: 1,
      found: ['foreign-owner:would-refuse', 'transfer:warn'],
    });
    expect(await fate()).toBe('lost');
  });
}

describeWith(...PROGRAMS)('OpenTofu and helmfile', () => {
  describeCluster('on Kubernetes 1.34', {}, (cluster) => {
    runGuarded(cluster, scenarios);
    describe('in warn mode', () => warnMode(cluster));
  });
});
