/**
 * `npm start`: the same accidents on a real local cluster, first without the guard and then
 * with it.
 */
import { dirname } from 'node:path';
import { shellWord } from '../src/util/text';
import { ControlPlane } from './control-plane';
import { demonstrate } from './demo';
import { BUNDLE, GuardProcess } from './guard-process';
import { Helm } from './helm';
import { exitOnSignals } from './processes';
import { CONTROL_PLANE_PROGRAMS, findProgram, program } from './programs';
import { replay } from './replay';

async function main(): Promise<void> {
  const major = CONTROL_PLANE_PROGRAMS.every(findProgram)
    ? ([4, 3] as const).find((version) => findProgram(`helm${version}`))
    : undefined;
  // An install blocks the event loop, so a handler set before it would hold Ctrl-C back.
  exitOnSignals();
  if (!major) return replay();

  console.log('Starting etcd, kube-apiserver and kube-controller-manager on loopback...');
  const controlPlane = await ControlPlane.start();
  console.log(`\nWITHOUT release-guard (Helm ${major})\n`);
  await demonstrate(new Helm(controlPlane, major, 'unguarded'));
  const guard = await GuardProcess.dev(controlPlane);
  console.log('WITH release-guard, under its default policy\n');
  if (await demonstrate(new Helm(controlPlane, major, 'guarded')))
    throw new Error('the guard did not prevent the harm');

  if (!process.stdout.isTTY) {
    await guard.stop();
    return controlPlane.stop();
  }
  console.log('The cluster and the guard stay up until Ctrl-C. In another terminal:\n');
  console.log(`  export KUBECONFIG=${shellWord(controlPlane.kubeconfig())}`);
  const programs = [program(`helm${major}`), program('kubectl')];
  const folders = programs.map((path) => shellWord(dirname(path))).join(':');
  console.log(`  export PATH=${folders}:"$PATH"`);
  console.log(`  alias release-guard=${shellWord(BUNDLE)}`);
  console.log('  helm list -A\n');
  guard.child.stdout?.pipe(process.stdout);
}

main().catch((error: Error) => {
  console.error(`npm start failed: ${error.message}`);
  process.exit(1);
});
