/** The report as an auditor uses it, with generated decisions. */
import { join } from 'node:path';
import { renderReport } from '../../src/commands/report/page';
import { cellsOf, PHONE, textsOf, tilesOf, useBrowser } from '../support/browser';
import { describeWith } from '../support/cluster';
import { sampleReport } from '../support/sample-report';

const data = sampleReport(400);
const report = renderReport(data);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** SCREENSHOTS=some/folder saves what the tests saw. */
const screenshot = (page, name, options) =>
  process.env.SCREENSHOTS &&
  page.screenshot({ path: join(process.env.SCREENSHOTS, name), fullPage: true, ...options });

const choose = (page, filter, value) => page.selectOption(`select[name=${filter}]`, value);
const column = (page, field) => textsOf(page, `#decisions td[data-field=${field}]`);
const idsShown = async (page) =>
  (await textsOf(page, '#decisions .why')).map((why) => /\[(rg-\w+)\]$/.exec(why)[1]);
const idsWhere = (passes) =>
  data.decisions
    .filter(passes)
    .sort((left, right) => right.lastSeen.localeCompare(left.lastSeen))
    .map(({ id }) => id);

const controls = (page) =>
  page.$$eval('#filters [name]', (all) =>
    Object.fromEntries(all.filter(({ value }) => value).map(({ name, value }) => [name, value])),
  );

const isFirstRowInView = (page) =>
  page.$eval('#decisions td', (cell) => {
    const { x, y } = cell.getBoundingClientRect();
    return cell.contains(document.elementFromPoint(x + 2, y + 2));
  });

/** How many of these elements break across lines, and how many are not wholly on the page. */
const flawsOf = (page, selector) =>
  page.$$eval(selector, (all) => {
    const { clientWidth } = document.documentElement;
    return {
      broken: all.filter((one) => one.getClientRects().length > 1).length,
      cut: all.filter((one) => one.getBoundingClientRect().right > clientWidth + 1).length,
    };
  });

describeWith('chromium')('the report', () => {
  const withPage = useBrowser();

  test('has tiles, a chart and a table that agree', () =>
    withPage(report, async (page) => {
      await screenshot(page, 'report-whole.png');
      await screenshot(page, 'report.png', { clip: { x: 0, y: 0, width: 1280, height: 1258 } });
      const total = sum(data.decisions.map(({ count }) => count));
      const tiles = await tilesOf(page);
      const charted = (await textsOf(page, '#bars title')).map((title) => +title.split(': ')[1]);
      expect([sum(Object.values(tiles)), sum(charted)]).toEqual([total, total]);
      expect(await page.textContent('#shown')).toContain(`${total.toLocaleString('en-US')} dec`);

      await page.click('.tile.refused-update');
      expect(await controls(page)).toEqual({ outcome: 'refused-update' });
      expect(await isFirstRowInView(page)).toBe(true);
      expect(new Set(await column(page, 'operation'))).toEqual(new Set(['UPDATE']));
      expect(sum((await column(page, 'count')).map(Number))).toBe(tiles['Refused updates']);
      expect(await flawsOf(page, 'time')).toEqual({ broken: 0, cut: 0 });
    }));

  test('isolates one user in one namespace, and keeps that through Back and a reload', () =>
    withPage(report, async (page, address) => {
      const ofAlice = idsWhere(({ user }) => user === 'alice').slice(0, 50);
      const inShop = idsWhere(
        ({ user, object }) => user === 'alice' && object.namespace === 'shop',
      );
      const state = async () => [await controls(page), await idsShown(page)];
      const both = [{ user: 'alice', namespace: 'shop' }, inShop];

      await choose(page, 'user', 'alice');
      await choose(page, 'namespace', 'shop');
      expect(page.url()).toBe(`${address}#user=alice&namespace=shop`);
      expect(await state()).toEqual(both);
      await page.locator('#search').pressSequentially('no such');
      expect(await page.textContent('#shown')).toBe('No row matches');

      await page.goBack();
      expect(await state()).toEqual(both);
      await page.reload();
      expect(await state()).toEqual(both);
      await page.goBack();
      expect(await state()).toEqual([{ user: 'alice' }, ofAlice]);
      await page.goForward();
      await page.goto('about:blank');
      await page.goBack();
      expect(await state()).toEqual(both);
    }));

  test('opens a link with filters, and makes sense of a bad one', () =>
    withPage(report, async (page, address) => {
      await page.goto(`${address}#release=search%2Finfra&rule=restore`);
      expect(await idsShown(page)).toEqual(
        idsWhere(({ owner, rule }) => owner === 'search/infra' && rule === 'restore'),
      );
      await page.goto(`${address}#user=ali`);
      expect([await controls(page), await idsShown(page)]).toEqual([{ user: 'ali' }, []]);
      await page.goto(`${address}#page=99&sort=nothing&%=%`);
      expect(await page.textContent('#shown')).toMatch(/^351 to 400 of 400 rows/);
    }));

  test('starts each page, order and filter at its first row, and skips none', () =>
    withPage(report, async (page) => {
      const next = page.locator('.bar.last button', { hasText: 'Next' });
      await choose(page, 'namespace', 'billing');
      const seen = await idsShown(page);
      while (await next.isEnabled()) {
        await next.click();
        expect(await isFirstRowInView(page)).toBe(true);
        seen.push(...(await idsShown(page)));
      }
      expect(seen.length).toBeGreaterThan(50);
      expect(seen).toEqual(idsWhere(({ object }) => object.namespace === 'billing'));

      await page.locator('#decisions tbody').last().scrollIntoViewIfNeeded();
      await choose(page, 'namespace', 'shop');
      expect(await page.textContent('#shown')).toMatch(/^1 to 50 /);
      expect(await isFirstRowInView(page)).toBe(true);

      await page.getByRole('button', { name: 'Count' }).dblclick();
      const counts = data.decisions
        .filter(({ object }) => object.namespace === 'shop')
        .map(({ count }) => String(count));
      expect(await column(page, 'count')).toEqual(counts.sort().reverse().slice(0, 50));
    }));

  test('shows every contested object on request, and links each to its decisions', () =>
    withPage(report, async (page) => {
      const all = await page.locator('.contest').count();
      expect(all).toBeGreaterThan(10);
      expect(await page.locator('.contest:visible').count()).toBe(8);
      await page.click('#contests + .unfold');
      expect(await page.locator('.contest:visible').count()).toBe(all);

      const last = page.locator('.contest h3 a').last();
      await last.click();
      expect(new Set(await column(page, 'object'))).toEqual(new Set([await last.textContent()]));
      await page.click('#clear');
      expect(await controls(page)).toEqual({});
    }));

  test('prints every row that matches, and all of each, and then goes back to its page', () =>
    withPage(report, async (page, address) => {
      await page.goto(`${address}#namespace=billing&page=2`);
      const onScreen = await idsShown(page);
      // This listener comes after the page's own, so it sees what goes to the printer.
      await page.evaluate(() =>
        globalThis.addEventListener('beforeprint', () => {
          document.body.dataset.printed = document.querySelectorAll('#decisions .why').length;
        }),
      );
      await page.pdf();
      const matching = idsWhere(({ object }) => object.namespace === 'billing');
      expect(await page.getAttribute('body', 'data-printed')).toBe(String(matching.length));
      expect(await idsShown(page)).toEqual(onScreen);

      // The width of A4 between the page's margins.
      await page.setViewportSize({ width: 700, height: 1000 });
      await page.emulateMedia({ media: 'print' });
      expect((await flawsOf(page, 'td, .contest')).cut).toBe(0);
      expect(await page.locator('.contest:visible').count()).toBeGreaterThan(10);
      expect(await page.innerText('#chosen')).toBe('Only namespace = billing.');
    }));

  test('fits a phone, with text that can be read', () =>
    withPage(
      report,
      async (page) => {
        await screenshot(page, 'report-phone.png');
        expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.width);
        expect(await flawsOf(page, 'time')).toEqual({ broken: 0, cut: 0 });
        const heights = await page
          .locator('svg text:visible')
          .evaluateAll((all) => all.map((text) => text.getBoundingClientRect().height));
        expect(heights.length).toBeGreaterThan(5);
        expect(Math.min(...heights)).toBeGreaterThanOrEqual(12);
      },
      { viewport: PHONE, colorScheme: 'dark' },
    ));

  test('with no decision has nothing to run into', () =>
    withPage(renderReport(sampleReport(0)), async (page) => {
      await screenshot(page, 'report-empty.png');
      expect(await textsOf(page, '#coverage .key')).toEqual(['Not recorded 6 d 12 h']);
    }));

  test('shows markup in any field as text, and filters by it', () => {
    const markup = '"></script></title></svg><img src=x onerror=alert(1)><!--&user=#%+';
    const hostile = sampleReport(1);
    Object.assign(hostile.decisions[0], {
      operation: 'DELETE',
      verdict: 'refuse',
      user: markup,
      owner: markup,
      actor: `${markup}2`,
      reason: markup,
      message: markup,
      object: { group: '', kind: markup, namespace: markup, name: markup },
    });
    const findings = [{ ...hostile.findings[0], message: markup, fix: markup }];
    const html = renderReport({ ...hostile, findings, context: markup, gaps: [markup] });
    return withPage(html, async (page) => {
      await page.click('#users a');
      expect(await page.locator('img').count()).toBe(0);
      expect(await controls(page)).toEqual({ user: markup });
      expect(await column(page, 'user')).toEqual([markup]);
      expect(await cellsOf(page, '#findings')).toEqual([['stuck', markup, markup]]);
    });
  });
});
