import { ControlPlane } from '../../sandbox/control-plane';
import { GuardProcess, untilUnguarded } from '../../sandbox/guard-process';
import { CONTROL_PLANE_PROGRAMS } from '../../sandbox/programs';

const missing = (process.env.MISSING_PROGRAMS ?? '').split(',');

export const describeWith = (...programs) =>
  programs.some((name) => missing.includes(name)) ? describe.skip : describe;

/**
 * A describe block with a control plane of its own, which `cluster.plane` holds while its tests
 * run.
 */
export function describeCluster(name, options, body) {
  const programs = [
    ...CONTROL_PLANE_PROGRAMS,
    'helm3',
    'helm4',
    'oldHelm4',
    ...(options.old ? ['oldApiServer', 'oldControllerManager'] : []),
  ];
  describeWith(...programs)(name, () => {
    const cluster = { plane: undefined, guard: undefined };
    beforeAll(async () => {
      cluster.plane = await ControlPlane.start(options);
    });
    body(cluster);
    afterAll(() => cluster.plane?.stop());
  });
}

/** Runs `release-guard dev` for the enclosing describe block. */
export function useGuard(cluster, policy, flags) {
  beforeAll(async () => {
    cluster.guard = await GuardProcess.dev(cluster.plane, policy, flags);
  });
  afterAll(async () => {
    await cluster.guard?.stop();
    cluster.guard = undefined;
    await untilUnguarded(cluster.plane);
  });
}
