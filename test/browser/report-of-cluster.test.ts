/** The report's figures, against what real Helm and kubectl met in a real cluster. */
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { BUNDLE } from '../../sandbox/guard-process';
import { Installation } from '../../sandbox/installation';
import { run, succeeded, until } from '../../sandbox/processes';
import { HOUR } from '../../src/util/time';
import { cellsOf, textsOf, tilesOf, useBrowser } from '../support/browser';
import { describeCluster, describeWith } from '../support/cluster';
import { claim, configMap, configMaps } from '../support/objects';
import { newStage, paste } from '../support/stage';

const OWN = '/api/v1/namespaces/release-guard/configmaps';

describeWith('chromium')('in Chromium', () => {
  describeCluster('the report of a real cluster', {}, (cluster) => {
    const withPage = useBrowser();
    let installation;
    let shop;
    let billing;
    let trial;

    /** `later` runs the command with a clock that is ahead by so much. */
    async function report({ flags = [], user, later = 0 } = {}) {
      const { plane } = cluster;
      const out = plane.path('report.html');
      const shifted = ['--require', resolve('test/support/shifted-clock.js')];
      const env = { ...plane.environment(user), CLOCK_SHIFT: String(later) };
      const args = [...shifted, BUNDLE, 'report', '--out', out, ...flags];
      await succeeded(run(process.execPath, args, { env }));
      return readFileSync(out, 'utf8');
    }

    async function installedDigest() {
      const { data } = await cluster.plane.must('GET', `${OWN}/release-guard-policy`);
      return createHash('sha256').update(data['policy.yaml']).digest('hex').slice(0, 12);
    }

    const runCount = async () =>
      Object.keys((await cluster.plane.call('GET', `${OWN}/release-guard-runs`)).body.data ?? {})
        .length;

    async function startReplicas(count) {
      const before = await runCount();
      await installation.startReplicas(count);
      await until('their runs', async () => (await runCount()) === before + count);
    }

    beforeAll(async () => {
      [shop, billing, trial] = [
        await newStage(cluster),
        await newStage(cluster),
        await newStage(cluster),
      ];
      installation = await new Installation(cluster.plane).listen();
      await succeeded(installation.apply({ policy: { namespaceModes: { [trial.ns]: 'audit' } } }));
      await startReplicas(2);
      await installation.untilReached();
    });
    afterAll(() => installation.stop());

    test('counts what was refused, what went through, and who sent it', async () => {
      const fates = await Promise.all(
        [shop, billing, trial].map(async (t) => {
          const fate = await t.adopt();
          await succeeded(t.helm.with({ user: 'alice' }).uninstall('a'));
          return fate();
        }),
      );
      expect(fates).toEqual(['kept', 'kept', 'lost']);

      await shop.install('db', [claim('data'), configMap('settings')]);
      await shop.patch('settings', { finalizers: ['example.com/backup'] }, 'backup');
      const strip = ['patch', 'configmap/settings', '-p={"metadata":{"finalizers":null}}'];
      for (let attempt = 0; attempt < 2; attempt++) {
        expect((await shop.kubectl(strip, { user: 'bob' })).stderr).toContain('release-guard');
      }
      for (let write = 0; write < 5; write++) {
        await shop.plane.must('PUT', shop.path('shared'), configMap('shared'));
      }
      await succeeded(shop.helm.upgrade('db', configMaps('settings')));
      // A replica stores what it has queued before it exits.
      await installation.stopReplicas('SIGTERM');

      await withPage(await report(), async (page) => {
        expect(await tilesOf(page)).toEqual({
          'Refused deletes': 2,
          'Refused updates': 2,
          'Metadata restored': 5,
          'Told to retry': 0,
          'Unenforced deletes': 1,
          'Unenforced updates': 0,
          'Metadata not restored': 0,
          'Losses of state': 1,
          'Overrides used': 0,
          // The three adoptions.
          'Allowed and noted': 3,
        });
        expect(await page.textContent('#shown')).toMatch(/of 9 rows.* 14 decisions/);
        expect(await cellsOf(page, '#users')).toEqual([
          [`alice in ${shop.ns}, ${billing.ns}, ${trial.ns}`, '2', '0', '1'],
          [`bob in ${shop.ns}`, '0', '2', '0'],
        ]);
        expect(await cellsOf(page, '#releases')).toEqual([
          [`${shop.ns}/a in ${shop.ns}`, '1', '0', '0'],
          [`${billing.ns}/a in ${billing.ns}`, '1', '0', '0'],
          [`${trial.ns}/a in ${trial.ns}`, '0', '0', '1'],
        ]);
        expect((await cellsOf(page, '#losses')).map(([, object]) => object)).toEqual([
          `PersistentVolumeClaim ${shop.ns}/data`,
          `ConfigMap ${trial.ns}/shared`,
        ]);

        const lost = page.locator('.contest', { hasText: `ConfigMap ${trial.ns}/shared` });
        expect(await textsOf(lost, 'li')).toEqual([
          `${trial.ns}/a 1 delete went through`,
          `${trial.ns}/b owned or held it`,
        ]);
        const { stdout } = await paste(trial, await lost.locator('code').textContent());
        expect(stdout).toMatch(/Deleted by: +alice/);

        await page.selectOption('select[name=user]', 'alice');
        await page.selectOption('select[name=namespace]', billing.ns);
        expect((await cellsOf(page, '#decisions')).map((cells) => cells.slice(1))).toEqual([
          [
            'DELETE',
            'Refused delete',
            '1',
            `ConfigMap ${billing.ns}/shared`,
            'alice',
            `${billing.ns}/a`,
            `${billing.ns}/b`,
          ],
        ]);
      });
    });

    test('tells an auditor when the guard ran, even after an uninstall', async () => {
      const { plane } = cluster;
      const scoped = await installedDigest();
      await succeeded(installation.apply({ policy: { mode: 'audit' } }));
      const audit = await installedDigest();
      await startReplicas(1);
      await installation.stopReplicas('SIGTERM');

      await succeeded(plane.kubectl(['delete', 'validatingwebhookconfiguration/release-guard']));
      await startReplicas(1);
      await installation.stopReplicas('SIGTERM');
      await succeeded(installation.helm.uninstall('release-guard'));

      const grant = (...args) => succeeded(plane.kubectl([...args, '-n', 'release-guard']));
      await grant(
        'create',
        'rolebinding',
        'a',
        '--clusterrole=release-guard-auditor',
        '--user=nobody',
      );
      const asAuditor = { user: 'nobody', later: HOUR };
      await withPage(await report(asAuditor), async (page) => {
        const periods = await cellsOf(page, '#periods');
        expect(periods.map(([state, , , , policy]) => [state, policy]).reverse()).toEqual([
          ['Not recorded', ''],
          ['Enforcing in part', scoped],
          ['Not running', ''],
          ['Audit mode', audit],
          ['Not running', ''],
          ['Switched off', audit],
          ['Not running', ''],
        ]);
        expect(await cellsOf(page, '#policies')).toEqual([
          [audit, 'audit', 'None'],
          [scoped, 'enforce', `${trial.ns} (audit)`],
        ]);
        expect(await page.textContent('#unguarded')).toContain('No guard is on record for 1 h');
      });

      // The role as it was released has only its first rule.
      const firstRuleOnly = '-p=[{"op":"remove","path":"/rules/1"}]';
      await grant('patch', 'clusterrole/release-guard-auditor', '--type=json', firstRuleOnly);
      await withPage(await report(asAuditor), async (page) => {
        expect(await page.textContent('.gap')).toContain('you may not read when the guard ran');
        expect(await textsOf(page, '#coverage .key')).toEqual([expect.stringMatching(/^Not rec/)]);
        expect((await tilesOf(page))['Refused deletes']).toBe(2);
      });
    });
  });
});
