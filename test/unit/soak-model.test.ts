import { findLosses } from '../../sandbox/soak/model';
import { configMaps, record } from '../support/objects';

const held = record({ name: 'a', objects: configMaps('x') });
const deleted = (uid, resourceVersion) => ({
  type: 'DELETED',
  object: { kind: 'ConfigMap', metadata: { name: 'x', uid, resourceVersion } },
});
const CHANGES = [
  deleted('first', '1'),
  { type: 'ADDED', object: { ...held, metadata: { ...held.metadata, resourceVersion: '2' } } },
  deleted('second', '3'),
];

test.each([
  ['by another release', [['b', 'second']], 1],
  ['by the holder itself', [['a', 'second']], 0],
  [
    'by the holder, which exited before the answer',
    [['b'], ['b', 'first'], ['a'], ['b', 'third'], ['b']],
    0,
  ],
  ['by another release, which exited before the answer', [['a'], ['a', 'first'], ['b']], 1],
  ['by one of two that got no answer', [['a'], ['b']], 1],
  ['by no one in the log', [], 1],
])('a delete of a held object %s', (_name, attempts, losses) => {
  expect(
    findLosses(
      CHANGES,
      attempts.map(([release, uid]) => ({ name: 'x', release, uid })),
    ).losses,
  ).toHaveLength(losses);
});
