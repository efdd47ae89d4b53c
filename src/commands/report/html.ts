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

/** A count with its noun, such as "1,200 rows". */
export function counted(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** The page says once that its times are in UTC. */
export function plainTime(time: number | string): string {
  return new Date(time).toISOString().slice(0, 'YYYY-MM-DDThh:mm:ss'.length).replace('T', ' ');
}

export function timestamp(time: number | string): Html {
  return html`<time>${plainTime(time)}</time>`;
}

/** A name is never cut, since long ones differ at their ends. It wraps after a colon or slash. */
export function wrappable(name: string): Html {
  return html`${name.split(/(?<=[:/])/).map((part) => html`${part}<wbr>`)}`;
}

/** Shows the decisions that pass these filters. table.browser.js reads them from the URL. */
export function filterLink(filters: Record<string, string>, content: Part, style = ''): Html {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(filters)) query.set(name, printable(value));
  return html`<a class="${style}" href="#${query.toString()}">${content}</a>`;
}

export interface Column<Item> {
  title: string;
  cell(item: Item): Part;
  style?: 'number' | 'tight';
}

/** On a phone a row becomes a card, so each cell carries its column's title. */
export function table<Item>(id: string, columns: Column<Item>[], items: Item[]): Html {
  const headers = columns.map(({ title, style = '' }) => html`<th class="${style}">${title}</th>`);
  const rows = items.map((item) => {
    const cells = columns.map(
      (column) => html`
        <td class="${column.style ?? ''}" data-title="${column.title}">
          <div>${column.cell(item)}</div>
        </td>`,
    );
    return html`<tr>${cells}</tr>`;
  });
  return html`
    <table id="${id}">
      <thead><tr>${headers}</tr></thead>
      <tbody class="foldable">${rows}</tbody>
    </table>`;
}
