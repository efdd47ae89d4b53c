// Gives each long list a button that shows the rest of it. The style sheet hides the rest, so that
// the browser need not lay out thousands of items before this runs.
for (const list of document.querySelectorAll('.foldable')) {
  const last = list.lastElementChild;
  if (!last || getComputedStyle(last).display !== 'none') continue;

  const showAll = `Show all ${list.children.length.toLocaleString('en-US')}`;
  const button = document.createElement('button');
  button.className = 'unfold';
  button.textContent = showAll;
  button.addEventListener('click', () => {
    const isUnfolded = list.classList.toggle('unfolded');
    button.textContent = isUnfolded ? 'Show fewer' : showAll;
    if (!isUnfolded) button.scrollIntoView({ block: 'nearest' });
  });
  (list.closest('table') ?? list).after(button);
}
