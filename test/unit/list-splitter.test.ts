import fc from 'fast-check';
import { ListSplitter } from '../../src/kube/list-splitter';

test('a list gives the same items and envelope wherever its chunks end, and none if it is cut short', () => {
  const item = fc.dictionary(
    fc.string(),
    fc.oneof(fc.jsonValue(), fc.constantFrom('\\', '"}]', '\\"', '\u20ac')),
    { noNullPrototype: true },
  );
  fc.assert(
    fc.property(
      fc.array(item),
      fc.integer({ min: 1, max: 40 }),
      fc.boolean(),
      (items, size, itemsFirst) => {
        const metadata = { resourceVersion: '7' };
        const bytes = Buffer.from(
          JSON.stringify(itemsFirst ? { items, metadata } : { metadata, items }),
        );
        const splitter = new ListSplitter();
        const found = [];
        for (let start = 0; start < bytes.length; start += size) {
          expect(splitter.end()).toBeUndefined();
          found.push(...splitter.push(bytes.subarray(start, start + size)).map(String));
        }
        expect([found, splitter.end()]).toEqual([
          items.map((value) => JSON.stringify(value)),
          { metadata, items: [] },
        ]);
      },
    ),
    { seed: 9, numRuns: 150 },
  );
});
