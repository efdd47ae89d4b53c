import { chromium } from 'playwright-core';
import { program } from '../../sandbox/programs';

/** Opens a page, and notes whatever a self-contained, harmless one would not do. */
export async function withPage(html, use) {
  const browser = await chromium.launch({
    executablePath: program('chromium'),
    args: ['--disable-background-networking', '--disable-component-update'],
  });
  try {
    const page = await browser.newPage({ viewport: { width: 1200, height: 1000 } });
    const incidents = [];
    page.on('request', (request) => incidents.push(`request ${request.url()}`));
    page.on('pageerror', (error) => incidents.push(`error ${error.message}`));
    page.on('console', (message) => incidents.push(`console ${message.text()}`));
    page.on('dialog', (dialog) => dialog.dismiss().then(() => incidents.push('dialog')));
    await page.setContent(html);
    await use(page);
    expect(incidents).toEqual([]);
  } finally {
    await browser.close();
  }
}
