import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { whyNoNamespace } from '../../sandbox/loopback-only';
import { NODE_PROGRAMS, whyNoNode } from '../../sandbox/node/node';
import { CONTROL_PLANE_PROGRAMS, findProgram, HOW_TO_GET_PROGRAMS } from '../../sandbox/programs';
import { FIRST_RELEASE, hasReleases } from '../../sandbox/released-build';
import { whyNoContainers } from './buildah';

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
const OTHER_PROGRAMS = ['promtool', 'chromium', 'buildah'];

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
  announce(`SKIPPING the tests that need: ${missing.join(', ')}.\n${advice}`);
}

function announceMissingNamespace() {
  const cause = whyNoNamespace();
  if (!cause) return;
  process.env.NO_NAMESPACE = 'true';
  const outcome = process.env.CI ? 'FAILING' : 'SKIPPING';
  announce(
    `${outcome} the tests with Argo CD. They need Linux, unshare and ip, to make a network\n` +
      `namespace that has only loopback: ${cause}`,
  );
}

/** In CI nothing is skipped, so the test fails there with its own error. */
function skipOutsideCi(need, text) {
  if (process.env.CI) return;
  process.env.MISSING_PROGRAMS = [process.env.MISSING_PROGRAMS, need].filter(Boolean).join(',');
  announce(`SKIPPING ${text}`);
}

async function announceMissingRights() {
  const cause = findProgram('buildah') && (await whyNoContainers());
  if (!cause) return;
  skipOutsideCi(
    'buildah',
    'the test of the image. buildah needs root, or a user namespace with subordinate ids, and the\n' +
      `right to mount: ${cause}`,
  );
}

/** Few machines can run a node, so this test is skipped in CI too. */
function announceMissingNode() {
  const missingProgram = () => NODE_PROGRAMS.find((name) => !findProgram(name));
  const cause = whyNoNode() ?? whyNoNamespace() ?? missingProgram()?.concat(' was not found');
  if (!cause) return;
  process.env.NO_NODE = 'true';
  announce(`SKIPPING the test on a real node: ${cause}`);
}

function announceMissingHistory() {
  if (hasReleases()) return;
  skipOutsideCi(
    'history',
    `the test of an upgrade. It builds commit ${FIRST_RELEASE}, which this checkout lacks.\n` +
      'In a shallow clone, run git fetch --unshallow.',
  );
}

function announce(text) {
  const banner = `\n${'!'.repeat(100)}\n${text}\n${'!'.repeat(100)}\n`;
  console.error(banner);
  process.on('exit', () => console.error(banner));
}

export default async function setUp(globalConfig, projectConfig) {
  bundleKubeConfig(globalConfig.rootDir);
  // The Go programs then collect garbage less often, which halves the time of a kubectl.
  process.env.GOGC ??= '400';
  // A run of the unit tests alone should install nothing.
  const { patterns } = globalConfig.testPathPatterns;
  const isUnitRun = patterns.length > 0 && patterns.every((pattern) => pattern.includes('unit'));
  // The jest that runner.js starts has no network. The first one has done all this for it.
  if (isUnitRun || process.env.NAMESPACE_RESULT_FILE) return;
  announceMissingPrograms();
  announceMissingNamespace();
  announceMissingHistory();
  await announceMissingRights();
  const isFullRun = projectConfig.testMatch.some((pattern) => pattern.includes('/full/'));
  if (isFullRun) announceMissingNode();
}
