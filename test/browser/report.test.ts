import { join } from 'node:path';
import { renderReport } from '../../src/inspect/report/page';
import { withPage } from '../support/browser';
import { describeWith } from '../support/cluster';
import { sampleReport } from '../support/sample-report';

/** SCREENSHOTS=some/folder saves what the tests saw. */
const screenshot = (page, name, options) =>
  process.env.SCREENSHOTS &&
  page.screenshot({ path: join(process.env.SCREENSHOTS, name), fullPage: true, ...options });
const column = (page, index) =>
  page.locator(`#decisions tbody td:nth-child(${index})`).allTextContents();

describeWith('chromium')('the report', () => {
  test('with 5,000 decisions charts them all, and filters, sorts and pages', () => {
    const data = sampleReport(5000);
    const total = data.decisions.reduce((sum, { count }) => sum + count, 0);
    return withPage(renderReport(data), async (page) => {
      await screenshot(page, 'report-whole.png');
      await screenshot(page, 'report.png', { clip: { x: 0, y: 0, width: 1200, height: 1120 } });
      const charted = (await page.locator('#timeline rect title').allTextContents()).map((title) =>
        Number(/: ([\d,]+)/.exec(title)[1].replace(',', '')),
      );
      expect(charted.reduce((sum, count) => sum + count)).toBe(total);
      expect(await page.locator('#users li span').first().textContent()).toBe(
        'system:serviceaccount:shop:deployer',
      );
      expect(await page.locator('#contests path.refused').count()).toBe(10);
      expect(await page.locator('#findings tbody').textContent()).toContain('helm rollback app 41');

      await page.click('#next');
      expect(await page.textContent('#shown')).toBe('51 to 100 of 5000 rows');
      await page.fill('#search', 'BILLING tls');
      await page.selectOption('#verdict', 'refuse');
      const matching = data.decisions.filter(
        ({ verdict, object }) =>
          verdict === 'refuse' && object.namespace === 'billing' && object.name === 'tls',
      );
      expect(await page.textContent('#shown')).toContain(`of ${matching.length} rows`);
      await page.getByRole('button', { name: 'Count' }).dblclick();
      expect((await column(page, 3)).map(Number)).toEqual(
        matching
          .map(({ count }) => count)
          .sort((left, right) => right - left)
          .slice(0, 50),
      );
      await page.fill('#search', 'nothing like this');
      expect([await page.textContent('#shown'), await column(page, 1)]).toEqual([
        'No row matches',
        [],
      ]);

      await page.setViewportSize({ width: 400, height: 800 });
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);
    });
  });

  test('with none says so in each section', () =>
    withPage(renderReport(sampleReport(0)), async (page) => {
      await screenshot(page, 'report-empty.png');
      expect(await page.locator('.empty').allTextContents()).toEqual([
        'No decisions were stored.',
        'None.',
        'None.',
        'No object is contested.',
        'The scan found nothing.',
        'No decisions were stored.',
      ]);
    }));

  test('shows markup in any field as text', () => {
    const markup = '"></script></title></svg><img src=x onerror=alert(1)><!--';
    const data = sampleReport(1);
    Object.assign(data.decisions[0], {
      verdict: 'refuse',
      user: markup,
      owner: markup,
      actor: `${markup}2`,
      reason: markup,
      message: markup,
      object: { group: '', kind: markup, namespace: markup, name: markup },
    });
    Object.assign(data.findings[0], { message: markup, fix: markup });
    return withPage(renderReport({ ...data, context: markup, gaps: [markup] }), async (page) => {
      expect([
        await page.locator('img').count(),
        await column(page, 7),
        await page.textContent('#users li span'),
        await page.textContent('#findings code'),
      ]).toEqual([0, [markup], markup, markup]);
    });
  });
});
