import fc from 'fast-check';
import { summarisePolicy } from '../../src/audit/runs/store';
import { policyFrom } from '../../src/commands/shared/policy-file';
import { DAY, HOUR, MINUTE } from '../../src/util/time';
import { NOW } from './judge';

const TEAMS = ['shop', 'shop', 'shop', 'shop', 'billing', 'billing', 'search', 'workshop'];
const OBJECTS = [
  ['PersistentVolumeClaim', 'postgres-data'],
  ['Secret', 'tls'],
  ['ConfigMap', 'settings'],
  ['Service', 'gateway'],
  ['Deployment', 'worker'],
];

const often = (times, kind) => Array(times).fill(kind);
const KINDS = [
  ...often(9, ['DELETE', 'refuse', 'foreign-owner']),
  ...often(3, ['UPDATE', 'refuse', 'finalizer-removal']),
  ...often(14, ['UPDATE', 'restore', 'restore']),
  ...often(3, ['DELETE', 'warn', 'direct-delete']),
  ['DELETE', 'warn', 'protected'],
  ['DELETE', 'allow', 'override'],
];

/** A run of one replica. `policy` is a policy file's content. */
export const sampleRun = (from, until, { policy = {}, ...fields } = {}) => ({
  from,
  until,
  ended: true,
  registered: true,
  policy: summarisePolicy(policyFrom(policy), JSON.stringify(policy)),
  retention: 30 * DAY,
  ...fields,
});

/** Five days in audit mode, then enforcing, but for a crash and for an emergency. */
const RUNS = [
  sampleRun(NOW - 27 * DAY, NOW - 22 * DAY, { policy: { mode: 'audit' } }),
  sampleRun(NOW - 22 * DAY, NOW - 13.5 * DAY - 47 * MINUTE, { ended: false }),
  sampleRun(NOW - 12.5 * DAY, NOW - 4 * DAY),
  sampleRun(NOW - 4 * DAY, NOW - 4 * DAY + 3 * HOUR, { registered: false }),
  sampleRun(NOW - 4 * DAY + 3 * HOUR, NOW - MINUTE / 2, { ended: false }),
];

/** A time at which the guard got requests, and its mode then. */
function momentOf(offset) {
  const time = RUNS[0].from + offset;
  const run = RUNS.find(
    ({ from, until, registered }) => registered && from <= time && time < until,
  );
  return run ? { time, mode: run.policy.mode } : momentOf((offset * 7 + DAY) % (26 * DAY));
}

function verdictIn(mode, verdict) {
  if (mode === 'enforce') return verdict;
  return ['refuse', 'restore'].includes(verdict) ? `would-${verdict}` : 'allow';
}

function messageOf(rule, { actor, owner, object }) {
  const name = `${object.kind} ${object.namespace}/${object.name}`;
  return {
    'foreign-owner': `release ${actor} may not delete ${name}: release ${owner} owns it`,
    'finalizer-removal': `a write removes the finalizer example.com/backup from ${name}`,
    restore: `a write to ${name} dropped finalizer example.com/backup`,
    'direct-delete': `${name} is held by release ${owner}`,
    protected: `release ${actor} deletes ${name}, which holds state`,
    override: `${name} is unguarded`,
  }[rule];
}

function decisionOf([teamIndex, objectIndex, kindIndex, offset, repeats], index) {
  const team = TEAMS[teamIndex];
  const [operation, verdict, rule] = KINDS[kindIndex];
  const isLoss = rule === 'protected';
  const [kind, name] = OBJECTS[isLoss ? 0 : objectIndex];
  const { time, mode } = momentOf(offset);
  const owner = `${team}/infra`;
  const actor = { 'foreign-owner': `${team}/app`, protected: owner }[rule] ?? null;
  const object = { group: '', version: 'v1', kind, namespace: team, name };
  const person =
    rule === 'restore' ? 'system:serviceaccount:platform:api' : ['alice', 'malice'][index % 2];
  return {
    schema: 1,
    id: `rg-${index.toString(16).padStart(16, '0')}`,
    operation,
    rule,
    verdict: verdictIn(mode, verdict),
    mode,
    count: isLoss ? 1 : 1 + repeats,
    firstSeen: new Date(time).toISOString(),
    lastSeen: new Date(time).toISOString(),
    recent: [],
    object,
    owner,
    actor,
    holders: [owner],
    user: actor ? `system:serviceaccount:${team}:deployer` : person,
    volume: isLoss ? `pvc-${offset.toString(16)}` : undefined,
    reason: rule === 'override' ? 'moving to the new database' : undefined,
    message: messageOf(rule, { actor, owner, object }),
  };
}

const FINDINGS = [
  {
    type: 'stuck',
    object: null,
    releases: ['search/app'],
    message: 'release search/app has been pending-upgrade for 3d',
    fix: 'helm rollback app 41 -n search',
  },
  {
    type: 'contested',
    object: { group: '', kind: 'Secret', namespace: 'billing', name: 'tls' },
    releases: ['billing/app', 'billing/infra'],
    message: 'Secret billing/tls is contested by release billing/app, release billing/infra',
    fix: 'helm upgrade app CHART -n billing  # once that chart no longer lists it',
  },
];

/** Generated decisions over a month, the same on every run. */
export function sampleReport(size) {
  const indexIn = (list) => fc.nat(list.length - 1);
  const pick = fc.tuple(
    indexIn(TEAMS),
    indexIn(OBJECTS),
    indexIn(KINDS),
    fc.nat(27 * DAY),
    fc.nat(3),
  );
  const decisions = fc.sample(fc.noBias(pick), { seed: 7, numRuns: size }).map(decisionOf);
  const [findings, runs] = size ? [FINDINGS, RUNS] : [[], []];
  return { decisions, findings, runs, gaps: [], context: 'sample-data', now: NOW };
}
