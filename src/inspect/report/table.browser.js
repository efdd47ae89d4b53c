// Filters, sorts and pages the report's table. Cells are set as text, never as markup.
const PAGE_SIZE = 50;
const VERDICT_COLUMN = 1;

const element = (id) => document.getElementById(id);
const rows = JSON.parse(element('rows').textContent).map((cells) => ({
  cells,
  text: cells.join(' ').toLowerCase(),
}));
const headers = [...element('decisions').tHead.rows[0].cells];
const view = { column: 0, direction: -1, page: 0 };

function tableRow({ cells }) {
  const row = document.createElement('tr');
  cells.forEach((value, column) => {
    const text = row.insertCell().appendChild(document.createElement('span'));
    // A service account's name may wrap at its colons.
    text.append(
      ...String(value)
        .split(/(?<=:)/)
        .flatMap((part) => [part, document.createElement('wbr')]),
    );
    if (column === VERDICT_COLUMN) text.className = `verdict ${value}`;
  });
  return row;
}

function show(change) {
  const { column, direction, page } = Object.assign(view, { page: 0 }, change);
  const words = element('search').value.toLowerCase().split(/\s+/);
  const verdict = element('verdict').value;
  const matching = rows
    .filter(
      ({ cells, text }) =>
        (!verdict || cells[VERDICT_COLUMN] === verdict) &&
        words.every((word) => text.includes(word)),
    )
    .sort(
      (left, right) =>
        direction *
        ((left.cells[column] > right.cells[column]) - (left.cells[column] < right.cells[column])),
    );
  const start = page * PAGE_SIZE;
  const visible = matching.slice(start, start + PAGE_SIZE);
  element('decisions').tBodies[0].replaceChildren(...visible.map(tableRow));
  element('shown').textContent = visible.length
    ? `${start + 1} to ${start + visible.length} of ${matching.length} records`
    : 'No record matches';
  element('previous').disabled = page === 0;
  element('next').disabled = start + PAGE_SIZE >= matching.length;
  headers.forEach((header, index) =>
    header.setAttribute(
      'aria-sort',
      index === column ? (direction > 0 ? 'ascending' : 'descending') : 'none',
    ),
  );
}

headers.forEach((header, column) =>
  header.addEventListener('click', () =>
    show({ column, direction: column === view.column ? -view.direction : 1 }),
  ),
);
for (const id of ['search', 'verdict']) element(id).addEventListener('input', () => show());
element('previous').addEventListener('click', () => show({ page: view.page - 1 }));
element('next').addEventListener('click', () => show({ page: view.page + 1 }));
show();
