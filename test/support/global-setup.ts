import { CONTROL_PLANE_PROGRAMS, findProgram, HOW_TO_GET_PROGRAMS } from '../../sandbox/programs';

const CLUSTER_PROGRAMS = [
  ...CONTROL_PLANE_PROGRAMS,
  'helm3',
  'helm4',
  'oldApiServer',
  'oldControllerManager',
  'imageNode',
];
const OTHER_PROGRAMS = ['promtool', 'chromium'];

export default function setUp(globalConfig) {
  // A run of the unit tests alone should install nothing.
  const patterns = globalConfig.testPathPatterns.patterns;
  if (patterns.length && patterns.every((pattern) => pattern.includes('unit'))) return;

  const missing = [...CLUSTER_PROGRAMS, ...OTHER_PROGRAMS].filter((name) => !findProgram(name));
  // In CI nothing is skipped, so each test that needs a missing program fails.
  if (!missing.length || process.env.CI) return;
  process.env.MISSING_PROGRAMS = missing.join(',');
  const advice = missing.some((name) => CLUSTER_PROGRAMS.includes(name))
    ? `Without the cluster tests, a run proves nothing about Helm or Kubernetes.\n${HOW_TO_GET_PROGRAMS}`
    : 'Put them on PATH to run those tests too.';
  const banner = `\n${'!'.repeat(100)}\nSKIPPING the tests that need: ${missing.join(', ')}.\n${advice}\n${'!'.repeat(100)}\n`;
  console.error(banner);
  process.on('exit', () => console.error(banner));
}
