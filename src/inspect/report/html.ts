import { printable } from '../../util/text';

/** Markup that is known to be safe. Anything else that goes into `html` is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

type Part = Html | string | number | readonly Part[];

function asEntity(character: string): string {
  return `&#${character.charCodeAt(0)};`;
}

function markupOf(part: Part): string {
  if (part instanceof Html) return part.markup;
  if (typeof part === 'object') return part.map(markupOf).join('');
  return printable(String(part)).replace(/[&<>"']/g, asEntity);
}

/** A tag for template literals. It escapes each value that is not itself `Html`. */
export function html(template: TemplateStringsArray, ...parts: Part[]): Html {
  const pieces = template.map((literal, index) => literal + markupOf(parts[index] ?? ''));
  return new Html(pieces.join(''));
}

/** What a section shows in place of its content. */
export function empty(text: string): Html {
  return html`<p class="empty">${text}</p>`;
}

export function formatCount(count: number): string {
  return count.toLocaleString('en-US');
}
