import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { CONTROL_PLANE_PROGRAMS, findProgram, HOW_TO_GET_PROGRAMS } from '../../sandbox/programs';

const CLUSTER_PROGRAMS = [
  ...CONTROL_PLANE_PROGRAMS,
  'helm3',
  'helm4',
  'oldHelm4',
  'oldApiServer',
  'oldControllerManager',
  'imageNode',
  'tofu',
  'helmProvider',
  'oldHelmProvider',
  'kubernetesProvider',
  'helmfile',
  'argocd',
  'redis',
  'git',
];
const OTHER_PROGRAMS = ['promtool', 'chromium'];

/** Writes the file that `moduleNameMapper` in jest.config.js points to. */
function bundleKubeConfig(rootDir) {
  const bundle = join(rootDir, 'node_modules/.cache/release-guard/kube-config.js');
  // Another run may be reading the bundle, so it is replaced in one step.
  const draft = `${bundle}.${process.pid}`;
  buildSync({
    absWorkingDir: rootDir,
    entryPoints: ['@kubernetes/client-node/dist/config.js'],
    outfile: draft,
    bundle: true,
    platform: 'node',
    target: 'node20',
    alias: { 'whatwg-url': 'node:url' },
    logLevel: 'warning',
  });
  renameSync(draft, bundle);
}

function announceMissingPrograms() {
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

export default function setUp(globalConfig) {
  bundleKubeConfig(globalConfig.rootDir);
  // A run of the unit tests alone should install nothing.
  const { patterns } = globalConfig.testPathPatterns;
  const isUnitRun = patterns.length > 0 && patterns.every((pattern) => pattern.includes('unit'));
  if (!isUnitRun) announceMissingPrograms();
}
