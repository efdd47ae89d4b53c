// Filters, sorts and pages the table of decisions. Cells are set as text, never as markup.
//
// The URL's fragment is the only state. A control changes the URL, and the controls and the rows
// are both drawn from it, so a link, a reload and Back all show the same thing.
const PAGE_SIZE = 50;
const DEFAULT_SORT = '-time';

const element = (id) => document.getElementById(id);
const dataIn = (id) => JSON.parse(element(id).textContent);
const formatCount = (count) => count.toLocaleString('en-US');
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const countOf = (some) => some.reduce((sum, { count }) => sum + count, 0);

const outcomeLabels = new Map(dataIn('outcomes'));
const rows = dataIn('rows').map(([time, verdict, count, object, owner, actor, user, why, more]) => {
  const words = [time, verdict, more.operation, outcomeLabels.get(more.outcome)];
  const text = [...words, object, owner, actor, user, why].join(' ').toLowerCase();
  return { time, verdict, count, object, owner, actor, user, why, text, ...more };
});
const selects = [...element('filters').querySelectorAll('select')];
const headers = [...element('decisions').tHead.rows[0].cells];
const pageButtons = [...document.querySelectorAll('.pager button')];

// What the URL asks for.

const readView = () => new URLSearchParams(location.hash.slice(1));

/** A row has one user, but may have several releases and namespaces. */
const valuesOf = (row, filter) => [row[filter]].flat();

function matchingRows(view) {
  const filters = selects.map(({ name }) => name).filter((name) => view.get(name));
  const words = (view.get('search') ?? '').toLowerCase().split(/\s+/);
  return rows.filter(
    (row) =>
      filters.every((name) => valuesOf(row, name).includes(view.get(name))) &&
      words.every((word) => row.text.includes(word)),
  );
}

/** `sort=user` ascends, and `sort=-user` descends. */
function sortOf(view) {
  const fields = headers.map(({ dataset }) => dataset.field);
  const asked = view.get('sort') ?? '';
  const sort = fields.includes(asked.replace(/^-/, '')) ? asked : DEFAULT_SORT;
  return { field: sort.replace(/^-/, ''), isDescending: sort.startsWith('-') };
}

function sorted(some, { field, isDescending }) {
  const direction = isDescending ? -1 : 1;
  return some.sort((left, right) => {
    if (left[field] === right[field]) return 0;
    return left[field] > right[field] ? direction : -direction;
  });
}

function pageOf(view, rowCount) {
  const lastPage = Math.ceil(rowCount / PAGE_SIZE);
  return Math.max(1, Math.min(parseInt(view.get('page')) || 1, lastPage));
}

// Drawing.

function make(tag, className, ...content) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...content);
  return made;
}

/** A long name may wrap after a colon or slash. */
function wrappable(name) {
  return name.split(/(?<=[:/])/).flatMap((part) => [part, document.createElement('wbr')]);
}

function contentOf(row, field) {
  if (field === 'time') return [make('time', '', row.time)];
  if (field === 'count') return [formatCount(row.count)];
  if (field !== 'outcome') return row[field] ? wrappable(row[field]) : [];
  return [make('span', `key ${row.outcome}`, outcomeLabels.get(row.outcome))];
}

/** A would-be refusal has a refusal's words, so it must say that the request went through. */
function reasonOf({ verdict, why }) {
  const preface = verdict.startsWith('would-') ? [make('b', '', 'It went through as sent. ')] : [];
  const idStart = why.lastIndexOf('[');
  return [...preface, why.slice(0, idStart), make('samp', '', why.slice(idStart))];
}

/** The reason gets a line of its own, which leaves the columns room on paper too. */
function linesOf(row) {
  const cells = headers.map(({ dataset: { field }, textContent: title }) => {
    const cell = make('td', '', make('div', '', ...contentOf(row, field)));
    Object.assign(cell.dataset, { field, title });
    return cell;
  });
  const why = make('td', 'why', ...reasonOf(row));
  why.colSpan = headers.length;
  return make('tbody', '', make('tr', '', ...cells), make('tr', '', why));
}

function drawRows(some) {
  const table = element('decisions');
  const bodies = document.createDocumentFragment();
  for (const row of some) bodies.append(linesOf(row));
  table.replaceChildren(table.tHead, bodies);
}

const labelOf = (filter, value) => (filter === 'outcome' && outcomeLabels.get(value)) || value;

function fillChoices(select) {
  const { name } = select;
  // There may be thousands of objects, so one is chosen only by a link.
  const values = name === 'object' ? [] : rows.flatMap((row) => valuesOf(row, name));
  select.add(new Option('All', ''));
  for (const value of [...new Set(values)].filter(Boolean).sort()) {
    select.add(new Option(labelOf(name, value), value));
  }
}

function drawControls(view) {
  for (const select of selects) {
    const value = view.get(select.name) ?? '';
    // A link from another report may name someone who is not in this one.
    const isKnown = [...select.options].some((option) => option.value === value);
    if (!isKnown) select.add(new Option(value, value));
    select.value = value;
    if (select.name === 'object') select.parentElement.hidden = !value;
  }
  element('search').value = view.get('search') ?? '';

  const { field, isDescending } = sortOf(view);
  const order = isDescending ? 'descending' : 'ascending';
  for (const header of headers) {
    header.setAttribute('aria-sort', header.dataset.field === field ? order : 'none');
  }
}

/** The controls are not printed, so the filters are also spelled out. */
function drawChoices() {
  const choices = [...selects, element('search')]
    .filter(({ value }) => value)
    .map(({ name, value }) => `${name} = ${labelOf(name, value)}`);
  element('choices').textContent = `Only ${choices.join(', ')}.`;
  element('chosen').hidden = choices.length === 0;
}

function drawTotals(matching, start, shown) {
  const range = `${formatCount(start + 1)} to ${formatCount(start + shown)}`;
  const decisions = counted(countOf(matching), 'decision');
  element('shown').textContent = shown
    ? `${range} of ${counted(matching.length, 'row')}. With repeats, that is ${decisions} in all.`
    : 'No row matches';

  const subtotals = [...outcomeLabels].flatMap(([outcome, label]) => {
    const count = countOf(matching.filter((row) => row.outcome === outcome));
    if (count === 0) return [];
    return [make('span', `key ${outcome}`, `${label} `, make('b', '', formatCount(count)))];
  });
  element('subtotals').replaceChildren(...subtotals);
}

function draw({ onPaper = false } = {}) {
  const view = readView();
  const matching = sorted(matchingRows(view), sortOf(view));
  const page = onPaper ? 1 : pageOf(view, matching.length);
  const start = (page - 1) * PAGE_SIZE;
  const shown = onPaper ? matching : matching.slice(start, start + PAGE_SIZE);
  drawControls(view);
  drawChoices();
  drawTotals(matching, start, shown.length);
  drawRows(shown);
  for (const button of pageButtons) {
    const target = page + Number(button.dataset.step);
    button.value = target;
    button.disabled = target < 1 || (target - 1) * PAGE_SIZE >= matching.length;
  }
}

// What the reader does.

/** Any change but a turn of the page goes back to the first page. */
function change(changes, { replace = false } = {}) {
  const view = readView();
  view.delete('page');
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  go(`#${view}`, replace);
  // The new rows are read from the first, so that one must not be above the window.
  if (element('results').getBoundingClientRect().top < 0) element('results').scrollIntoView();
}

function go(fragment, replace) {
  if (replace) history.replaceState(null, '', fragment);
  else history.pushState(null, '', fragment);
  draw();
}

function showTable() {
  element('filters').closest('section').scrollIntoView();
}

function followLink(event) {
  const link = event.target.closest('a[href^="#"]');
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || opensElsewhere) return;
  event.preventDefault();
  go(link.hash);
  showTable();
}

// A second click on the same column turns the order round.
function sortBy(field) {
  const current = sortOf(readView());
  change({ sort: current.field === field && !current.isDescending ? `-${field}` : field });
}

// Back undoes a whole search, and not one letter of it.
function search({ target: { value } }) {
  change({ search: value }, { replace: readView().has('search') && value !== '' });
}

/** The lines were made with the page, as `audit -o csv` makes them. */
function exportRows() {
  const view = readView();
  const lines = sorted(matchingRows(view), sortOf(view)).map(({ csv }) => `${csv}\r\n`);
  // Without the byte order mark, Excel would not read the file as UTF-8.
  const header = `\ufeff${element('export').dataset.header}\r\n`;
  const href = URL.createObjectURL(new Blob([header, ...lines], { type: 'text/csv' }));
  Object.assign(make('a', ''), { href, download: 'decisions.csv' }).click();
}

for (const select of selects) {
  fillChoices(select);
  select.addEventListener('change', () => change({ [select.name]: select.value }));
}
for (const header of headers) header.addEventListener('click', () => sortBy(header.dataset.field));
for (const button of pageButtons) {
  button.addEventListener('click', () => {
    change({ page: button.value });
    element('results').scrollIntoView();
  });
}
element('search').addEventListener('input', search);
element('export').addEventListener('click', exportRows);
element('clear').addEventListener('click', () => go('#'));
document.addEventListener('click', followLink);
addEventListener('popstate', () => draw());
addEventListener('pageshow', () => draw());
addEventListener('beforeprint', () => draw({ onPaper: true }));
addEventListener('afterprint', () => draw());

draw();
if (location.hash) showTable();
