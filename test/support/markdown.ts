/** Just enough Markdown to check the manual. Prettier keeps its spelling uniform. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const withoutCodeBlocks = (text) => text.replace(/^ *```[^]*?^ *```/gm, '');

export const headingsOf = (text) =>
  [...withoutCodeBlocks(text).matchAll(/^#+ (.+)$/gm)].map(([, heading]) => heading);

export const codeSpansOf = (text) =>
  [...withoutCodeBlocks(text).matchAll(/`([^`]+)`/g)].map(([, code]) => code);

/** As GitHub makes them: punctuation goes, spaces become hyphens, and a repeat gets a number. */
function anchorsOf(text) {
  const slugs = headingsOf(text).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const repeats = slugs.slice(0, index).filter((earlier) => earlier === slug).length;
    return repeats > 0 ? `${slug}-${repeats}` : slug;
  });
}

function relativeLinksOf(text) {
  const prose = withoutCodeBlocks(text).replace(/`[^`]+`/g, '');
  const inline = [...prose.matchAll(/\]\(([^)\s]+)/g)];
  const defined = [...prose.matchAll(/^\[[^\]]+\]: (\S+)/gm)];
  return [...inline, ...defined].map(([, link]) => link).filter((link) => !/^[a-z]+:/.test(link));
}

function resolves(page, link) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(page), path) : page;
  if (!existsSync(target)) return false;
  return !anchor || anchorsOf(readFileSync(target, 'utf8')).includes(anchor);
}

export const brokenLinksIn = (page) =>
  relativeLinksOf(readFileSync(page, 'utf8')).filter((link) => !resolves(page, link));
