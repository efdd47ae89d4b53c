/**
 * `npm run bench [-- [--node own|image] suite...]` prints a Markdown table for each Node. A missed
 * target is a result; a wrong answer is an error.
 */
import { execFileSync } from 'node:child_process';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { ControlPlane } from '../sandbox/control-plane';
import { exitOnSignals } from '../sandbox/processes';
import { program } from '../sandbox/programs';
import { direct } from './direct';
import { storeReleases } from './fixtures';
import { gitOps } from './gitops';
import { limits } from './limits';
import { loading, scale } from './loading';
import { scanning } from './scanning';
import { runtime } from './servers';
import { stall } from './stall';
import { throughApi } from './through-api';
import { uninstall } from './uninstall';
import { verifying } from './verifying';

/** In this order, because `direct` adds records. */
const ON_A_THOUSAND_RELEASES = { loading, scanning, direct };
const ON_THEIR_OWN = {
  api: throughApi,
  uninstall,
  stall,
  limits,
  scale,
  gitops: gitOps,
  verifying,
};
const NODES = { own: (): string => process.execPath, image: (): string => program('imageNode') };

/** Naming none chooses all. */
function pick<Value>(all: Record<string, Value>, chosen: string[]): Value[] {
  const entries = Object.entries(all);
  const wanted = entries.filter(([name]) => chosen.length === 0 || chosen.includes(name));
  return wanted.map(([, value]) => value);
}

function checkNames(what: string, all: object, chosen: string[]): void {
  const known = Object.keys(all);
  if (chosen.every((name) => known.includes(name))) return;
  throw new Error(`the ${what} are ${known.join(', ')}`);
}

async function runSuites(chosen: string[]): Promise<void> {
  const version = execFileSync(runtime.node, ['--version'], { encoding: 'utf8' }).trim();
  console.log(`\n${cpus().length} cores (${cpus()[0]?.model}), Node ${version}\n`);
  console.log('| work | result | target | | figures |\n|---|---|---|---|---|');
  const sharing = pick(ON_A_THOUSAND_RELEASES, chosen);
  if (sharing.length > 0) {
    const auditRules = [{ level: 'Metadata', users: ['bob'] }];
    const controlPlane = await ControlPlane.start({ auditRules });
    await storeReleases(controlPlane, 1000, 10);
    for (const suite of sharing) await suite(controlPlane);
    await controlPlane.stop();
  }
  for (const suite of pick(ON_THEIR_OWN, chosen)) await suite();
}

async function main(): Promise<void> {
  exitOnSignals();
  const { values, positionals: suites } = parseArgs({
    allowPositionals: true,
    options: { node: { type: 'string', multiple: true, default: [] } },
  });
  checkNames('suites', { ...ON_A_THOUSAND_RELEASES, ...ON_THEIR_OWN }, suites);
  checkNames('values of --node', NODES, values.node);
  // Someone who runs the image's Node already gets one table.
  for (const node of new Set(pick(NODES, values.node).map((find) => find()))) {
    runtime.node = node;
    await runSuites(suites);
  }
}

main().catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
