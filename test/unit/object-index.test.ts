import fc from 'fast-check';
import { ObjectIndex } from '../../src/ledger/object-index';
import { Scopes } from '../../src/model/scopes';
import { forEachInTurns } from '../../src/util/turns';

test('the index answers as a plain list would, whenever it is first asked across namespaces', () => {
  const ref = fc.record({
    group: fc.constant(''),
    // Only the second is known to be cluster-scoped from the start.
    kind: fc.constantFrom('Widget', 'Node'),
    namespace: fc.constantFrom('', 'one', 'two'),
    name: fc.constantFrom('x', 'y'),
  });
  const steps = fc.array(fc.tuple(fc.constantFrom('add', 'remove', 'find'), ref), {
    size: 'large',
  });
  const ids = (items) => items.map(({ id }) => id).sort();
  const property = fc.property(steps, (all) => {
    const index = new ObjectIndex(new Scopes());
    const items = new Set();
    for (const [id, [verb, object]] of all.entries()) {
      const matching = [...items]
        .filter((item) => item.object.kind === object.kind && item.object.name === object.name)
        .filter((item) => !object.namespace || item.object.namespace === object.namespace);
      if (verb === 'find') expect(ids(index.find(object))).toEqual(ids(matching));
      if (verb === 'add') {
        const item = { id, object };
        items.add(item);
        index.add(item);
      }
      if (verb === 'remove' && items.delete(matching[0])) index.remove(matching[0]);
    }
  });
  fc.assert(property, { seed: 3 });
});

test('long work lets other work run before it ends', async () => {
  const events = [];
  setImmediate(() => events.push('request'));
  await forEachInTurns(['first', 'second'], (step) => {
    for (const end = performance.now() + 6; performance.now() < end;);
    events.push(step);
  });
  expect(events).toEqual(['first', 'request', 'second']);
});
