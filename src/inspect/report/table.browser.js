// Filters, sorts and pages the report's table. Cells are set as text, never as markup.
const PAGE_SIZE = 50;
const VERDICT_COLUMN = 1;
const ASCENDING = 1;
const DESCENDING = -1;

const element = (id) => document.getElementById(id);
const rows = JSON.parse(element('rows').textContent).map((cells) => ({
  cells,
  text: cells.join(' ').toLowerCase(),
}));
const headers = [...element('decisions').tHead.rows[0].cells];
const view = { column: 0, direction: DESCENDING, page: 0 };

function cellContent(value) {
  const content = document.createElement('span');
  // A service account's name may wrap after its colons.
  for (const part of String(value).split(/(?<=:)/)) {
    content.append(part, document.createElement('wbr'));
  }
  return content;
}

function tableRow({ cells }) {
  const row = document.createElement('tr');
  cells.forEach((value, column) => {
    const content = cellContent(value);
    if (column === VERDICT_COLUMN) content.className = `verdict ${value}`;
    row.insertCell().append(content);
  });
  return row;
}

function matchingRows() {
  const words = element('search').value.toLowerCase().split(/\s+/);
  const verdict = element('verdict').value;
  return rows.filter(({ cells, text }) => {
    if (verdict && cells[VERDICT_COLUMN] !== verdict) return false;
    return words.every((word) => text.includes(word));
  });
}

function compareRows(left, right) {
  const leftValue = left.cells[view.column];
  const rightValue = right.cells[view.column];
  if (leftValue === rightValue) return 0;
  return leftValue > rightValue ? view.direction : -view.direction;
}

function sortStateOf(column) {
  if (column !== view.column) return 'none';
  return view.direction === ASCENDING ? 'ascending' : 'descending';
}

function showPage(page) {
  view.page = page;
  const matching = matchingRows().sort(compareRows);
  const start = page * PAGE_SIZE;
  const visible = matching.slice(start, start + PAGE_SIZE);
  element('decisions').tBodies[0].replaceChildren(...visible.map(tableRow));
  element('shown').textContent = visible.length
    ? `${start + 1} to ${start + visible.length} of ${matching.length} rows`
    : 'No row matches';
  element('previous').disabled = page === 0;
  element('next').disabled = start + PAGE_SIZE >= matching.length;
  headers.forEach((header, column) => header.setAttribute('aria-sort', sortStateOf(column)));
}

// A second click on the same column turns the order round.
function sortBy(column) {
  view.direction = column === view.column ? -view.direction : ASCENDING;
  view.column = column;
  showPage(0);
}

headers.forEach((header, column) => header.addEventListener('click', () => sortBy(column)));
element('search').addEventListener('input', () => showPage(0));
element('verdict').addEventListener('input', () => showPage(0));
element('previous').addEventListener('click', () => showPage(view.page - 1));
element('next').addEventListener('click', () => showPage(view.page + 1));
showPage(0);
