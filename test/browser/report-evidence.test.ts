/** What an auditor takes from the report: an export, the trail's state, and what can be saved. */
import { readFileSync } from 'node:fs';
import Papa from 'papaparse';
import { Disk } from '../../sandbox/disk';
import { succeeded, until } from '../../sandbox/processes';
import { renderReport } from '../../src/commands/report/page';
import { cellsOf, useBrowser } from '../support/browser';
import { describeCluster, describeWith, useGuard } from '../support/cluster';
import { sampleReport } from '../support/sample-report';
import { newStage, paste } from '../support/stage';

const TRAIL = '/apis/release-guard.io/v1/namespaces/release-guard';

describeWith('chromium')('in Chromium', () => {
  const withPage = useBrowser();

  test("the export has every filtered row, and users' text stays text", async () => {
    const data = sampleReport(400);
    const user = '=HYPERLINK("x"),\u00e9</script>';
    const chosen = data.decisions.slice(0, 70);
    for (const decision of chosen) decision.user = user;
    await withPage(renderReport(data), async (page) => {
      await page.selectOption('select[name=user]', user);
      const [download] = await Promise.all([page.waitForEvent('download'), page.click('#export')]);
      const text = readFileSync(await download.path(), 'utf8');
      const rows = Papa.parse(text, { header: true, skipEmptyLines: true }).data;
      expect(rows.map(({ id }) => id).sort()).toEqual(chosen.map(({ id }) => id).sort());
      expect(new Set(rows.map((row) => row.user))).toEqual(new Set([`'${user}`]));
    });
  });

  describeCluster('the report of a real cluster', {}, (cluster) => {
    useGuard(cluster);

    test('lists a volume with a command that works, and names a removed decision', async () => {
      const t = await newStage(cluster);
      const report = async () => {
        await succeeded(t.cli(['report', '--out', t.plane.path('report.html')]));
        return readFileSync(t.plane.path('report.html'), 'utf8');
      };
      const disk = await new Disk(t.plane, t.ns).create();
      await t.install('db', [disk.claim()]);
      await disk.untilBound();
      await succeeded(t.helm.uninstall('db'));
      await disk.fate();
      const { id } = await until(
        'a seal',
        async () => (await t.get(`${TRAIL}/guardseals/head`))?.spec.lines[0],
      );
      await until('its expiry', async () => (await t.json('volumes'))[0].expires);

      await withPage(await report(), async (page) => {
        expect(await page.textContent('#verification')).toContain('The trail verifies');
        const [[claim, volume, expiry, command]] = await cellsOf(page, '#volumes');
        expect([claim, volume]).toEqual([`PersistentVolumeClaim ${t.ns}/data`, disk.name]);
        expect(Date.parse(expiry)).toBeGreaterThan(Date.now());
        await succeeded(paste(t, command));
      });
      await disk.untilBound();

      await t.plane.must('DELETE', `${TRAIL}/guarddecisions/${id}`);
      await withPage(await report(), async (page) => {
        expect(await page.textContent('#verification')).toMatch(
          new RegExp(`does NOT verify[^]*${id}`),
        );
        expect(await cellsOf(page, '#volumes')).toEqual([]);
      });
    });
  });
});
