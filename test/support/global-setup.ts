import { CONTROL_PLANE_PROGRAMS, findProgram, HOW_TO_GET_PROGRAMS } from '../../sandbox/programs';

export default function setUp(globalConfig) {
  // A run of the unit tests alone should install nothing.
  const patterns = globalConfig.testPathPatterns.patterns;
  if (patterns.length && patterns.every((pattern) => pattern.includes('unit'))) return;

  const wanted = [...CONTROL_PLANE_PROGRAMS, 'helm3', 'helm4', 'oldApiServer', 'oldControllerManager', 'imageNode', 'promtool', 'chromium'];
  const missing = wanted.filter((name) => !findProgram(name));
  process.env.MISSING_PROGRAMS = missing.join(',');
  if (!missing.length) return;
  const message = `Missing programs: ${missing.join(', ')}. ${missing.join() === 'chromium' ? 'Install Chromium or Chrome.' : HOW_TO_GET_PROGRAMS}`;
  if (process.env.CI) throw new Error(message);
  const banner = `\n${'!'.repeat(100)}\nSKIPPING the tests that need these programs. Without the cluster tests, a run proves nothing about Helm or Kubernetes.\n${message}\n${'!'.repeat(100)}\n`;
  console.error(banner);
  process.on('exit', () => console.error(banner));
}
