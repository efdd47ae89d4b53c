/** Generates two or three releases at rest, which may each list the ConfigMap prod/x. */
import fc from 'fast-check';
import { ago } from './judge';
import { inConfigMap, record } from './objects';
import {
  ARGO_MARKS,
  disownedFrom,
  HOUR,
  owned,
  surrender,
  timeAgo,
  unowned,
  X,
} from './situations';

/** Each revision is an hour newer than the last, and all are long past. */
const ageOf = (version) => (10 - version) * HOUR;

const mostly = (usual, ...rare) =>
  fc.oneof(
    { arbitrary: fc.constant(usual), weight: 3 },
    { arbitrary: fc.constantFrom(...rare), weight: 1 },
  );

const attempts = fc.array(fc.record({ fails: fc.boolean(), listsX: mostly(true, false) }), {
  minLength: 1,
  maxLength: 3,
});

function revisionsOf([tried, isUninstalled]) {
  const lastSuccess = tried.findLastIndex(({ fails }) => !fails);
  function statusOf(index) {
    if (isUninstalled && index === tried.length - 1) return 'uninstalled';
    if (tried[index].fails) return 'failed';
    return index === lastSuccess ? 'deployed' : 'superseded';
  }
  return tried.map(({ listsX }, index) => ({
    version: index + 1,
    status: statusOf(index),
    listsX,
  }));
}

const history = (isUninstalled) => fc.tuple(attempts, isUninstalled).map(revisionsOf);

const release = (places, isUninstalled) =>
  fc.record({ place: fc.constantFrom(...places), revisions: history(isUninstalled) });

const TWINS_OF_A = [
  { name: 'a', storedIn: 'flux' },
  { name: 'a', storedIn: 'prod', usesConfigMaps: true },
];

/** `actor` is release prod/a, and is installed. */
export const settledWorld = fc.record({
  actor: release([{ name: 'a', storedIn: 'prod' }], fc.constant(false)),
  second: release([{ name: 'b', storedIn: 'prod' }], fc.boolean()),
  third: fc.option(release([{ name: 'c', storedIn: 'prod' }, ...TWINS_OF_A], fc.boolean()), {
    freq: 2,
  }),
  owner: fc.constantFrom('a', 'a', 'a', 'b', 'c', undefined),
  otherMarks: mostly({}, ARGO_MARKS, disownedFrom('a')),
  // The object was made just after this revision. With 0 it is older than all of them.
  madeAfter: fc.constantFrom(0, 0, 1, 2, 3),
  surrenderedBy: fc.constantFrom(undefined, 'a', 'b'),
  policy: mostly({}, { refusal: 'fail' }, { mode: 'warn' }, { trustedNamespaces: [] }),
});

/** The record of one revision of a release, in the place where that release is stored. */
export function recordOf({ place }, { listsX, version, ...fields }) {
  const { usesConfigMaps, ...address } = place;
  const objects = listsX ? X : [];
  const stored = record({
    ...address,
    version,
    objects,
    createdAt: ago(ageOf(version)),
    ...fields,
  });
  return usesConfigMaps ? inConfigMap(stored) : stored;
}

function settledRecord(ofRelease, revision) {
  const { status, version } = revision;
  const operation = version === 1 ? 'install' : 'upgrade';
  const stamp = { user: 'bob', at: ago(ageOf(version) - 60), operation };
  return recordOf(ofRelease, { ...revision, stamp: status === 'failed' ? stamp : undefined });
}

/** The live object, and all that the guard reads to judge its delete. */
export function builtFrom(world) {
  const releases = [world.actor, world.second, world.third].filter(Boolean);
  const records = releases.flatMap((one) =>
    one.revisions.map((revision) => settledRecord(one, revision)),
  );
  const notes = world.surrenderedBy ? [surrender(world.surrenderedBy)] : [];
  const metadata = { ...world.otherMarks, creationTimestamp: timeAgo(ageOf(world.madeAfter) - 1) };
  const object = world.owner ? owned(world.owner, metadata) : unowned(metadata);
  return { actor: world.actor, object, stored: [...records, ...notes], settings: world.policy };
}
