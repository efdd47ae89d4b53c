import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { program } from '../../sandbox/programs';

export const DESKTOP = { width: 1280, height: 900 };
export const PHONE = { width: 375, height: 740 };

/**
 * Starts one Chromium for the enclosing describe block. Returns a function that opens a page from a
 * file, as its reader would, and fails if it does what a self-contained, harmless page would not.
 */
export function useBrowser() {
  let browser;
  let directory;
  let pages = 0;
  beforeAll(async () => {
    directory = mkdtempSync(join(tmpdir(), 'release-guard-pages-'));
    browser = await chromium.launch({
      executablePath: program('chromium'),
      args: ['--disable-background-networking', '--disable-component-update'],
    });
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(directory, { recursive: true });
  });

  return async function withPage(html, use, options = {}) {
    const path = join(directory, `${++pages}.html`);
    writeFileSync(path, html);
    const address = pathToFileURL(path).href;
    const page = await browser.newPage({ viewport: DESKTOP, ...options });
    const incidents = [];
    page.on('request', (request) => {
      if (!request.url().startsWith(address)) incidents.push(`request ${request.url()}`);
    });
    page.on('pageerror', (error) => incidents.push(`error ${error.message}`));
    page.on('console', (message) => incidents.push(`console ${message.text()}`));
    page.on('dialog', (dialog) => dialog.dismiss().then(() => incidents.push('dialog')));
    try {
      await page.goto(address);
      await use(page, address);
      expect(incidents).toEqual([]);
    } finally {
      await page.close();
    }
  };
}

const tidy = (text) => text.replace(/\s+/g, ' ').trim();

export async function textsOf(page, selector) {
  return (await page.locator(selector).allTextContents()).map(tidy);
}

/** The cells of each row of a table. */
export async function cellsOf(page, selector) {
  const rows = await page
    .locator(`${selector} tbody tr:has([data-title])`)
    .evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));
  return rows.map((cells) => cells.map(tidy));
}

/** The figure on each of the report's tiles, by its title. */
export async function tilesOf(page) {
  const [titles, figures] = [await textsOf(page, '.tile .key'), await textsOf(page, '.tile b')];
  const numbers = figures.map((figure) => Number(figure.replaceAll(',', '')));
  return Object.fromEntries(titles.map((title, index) => [title, numbers[index]]));
}
