import fc from 'fast-check';
import { DAY } from '../../src/util/time';
import { NOW } from './judge';

const TEAMS = ['shop', 'billing', 'search', 'identity'];
const OBJECTS = [
  ['PersistentVolumeClaim', 'postgres-data'],
  ['Secret', 'tls'],
  ['ConfigMap', 'settings'],
  ['Service', 'gateway'],
  ['Deployment', 'worker'],
];
const OUTCOMES = [
  ['refuse', 'foreign-owner'],
  ['restore', 'restore'],
  ['restore', 'restore'],
  ['warn', 'direct-delete'],
  ['warn', 'transfer'],
  ['allow', 'override'],
  ['restore', 'restore'],
];

/** Generated decisions over a month, the same on every run. */
export function sampleReport(size) {
  const picks = fc.sample(
    fc.noBias(fc.tuple(fc.nat(9), fc.nat(4), fc.nat(6), fc.nat(29 * DAY), fc.nat(3))),
    { seed: 7, numRuns: size },
  );
  const decisions = picks.map(([skewed, objectIndex, outcome, age, repeats], index) => {
    const team = TEAMS[[0, 0, 0, 0, 1, 1, 1, 2, 2, 3][skewed]];
    const [kind, name] = OBJECTS[objectIndex];
    const [verdict, rule] = OUTCOMES[outcome];
    const time = new Date(NOW - age).toISOString();
    const actor =
      verdict === 'refuse' || rule === 'transfer'
        ? `${team}/${['app', 'app', 'legacy'][objectIndex % 3]}`
        : null;
    return {
      schema: 1,
      id: `rg-${index.toString(16).padStart(16, '0')}`,
      operation: 'DELETE',
      rule,
      verdict,
      mode: 'enforce',
      count: 1 + repeats,
      firstSeen: time,
      lastSeen: time,
      recent: [],
      object: { group: '', version: 'v1', kind, namespace: team, name },
      owner: `${team}/infra`,
      actor,
      holders: [`${team}/infra`],
      user:
        outcome === 1
          ? 'system:serviceaccount:platform:api'
          : `system:serviceaccount:${team}:deployer`,
      message:
        verdict === 'refuse'
          ? `release ${actor} may not delete ${kind} ${team}/${name}: release ${team}/infra owns it`
          : `${kind} ${team}/${name} is held by release ${team}/infra`,
    };
  });
  const findings = size
    ? [
        {
          type: 'stuck',
          object: null,
          releases: ['search/app'],
          message: 'release search/app has been pending-upgrade for 3d',
          fix: 'helm rollback app 41 -n search',
        },
      ]
    : [];
  return { decisions, findings, gaps: [], context: 'sample-data', now: NOW };
}
