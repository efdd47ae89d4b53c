/** Runs the checks of `release-guard doctor`, causes before their effects. */
import { type Api, hasStatus } from '../../kube/api';
import { isRefusal } from '../../kube/common-metadata';
import { messageOf } from '../../util/errors';
import { checkArming } from './checks/arming';
import { checkCertificates } from './checks/certificates';
import { failed, type Installation, type Outcome, skipped } from './checks/check';
import { checkCoverage } from './checks/coverage';
import { checkData } from './checks/data';
import { checkContents, checkPermissions, checkReadiness } from './checks/deployment';
import { checkPriority } from './checks/priority';
import { checkRegistration, checkRoute } from './checks/registration';
import { checkTrail } from './checks/trail';
import { checkWrites, SATISFY_THE_POLICY } from './permissions';

export interface CheckResult extends Outcome {
  check: string;
}

type Check = (installation: Installation) => Outcome | Promise<Outcome>;

const CHECKS: Record<string, Check> = {
  registration: checkRegistration,
  coverage: checkCoverage,
  data: checkData,
  certificates: checkCertificates,
  permissions: checkPermissions,
  contents: checkContents,
  priority: checkPriority,
  readiness: checkReadiness,
  arming: checkArming,
  '/validate': (installation) => checkRoute(installation, '/validate'),
  '/mutate': (installation) => checkRoute(installation, '/mutate'),
  '/stamp': (installation) => checkRoute(installation, '/stamp'),
  barrier: checkWrites,
  trail: checkTrail,
};

function adviceOn(error: unknown): string {
  // RBAC answers 403 too, so only the API server's words tell that a policy or webhook refused.
  const isByPolicy = isRefusal(error) && / denied (the )?request/.test(error.message);
  if (isByPolicy) return SATISFY_THE_POLICY;
  if (hasStatus(error, 403)) return 'Run doctor as a cluster admin';
  return 'Mend that, and run doctor again';
}

/** Whatever stops one check, the others may still tell why. */
async function runCheck(check: Check, installation: Installation): Promise<Outcome> {
  try {
    return await check(installation);
  } catch (error) {
    return failed(`could not check: ${messageOf(error)}`, adviceOn(error));
  }
}

/** The results when the cluster cannot be asked at all. */
export function undiagnosed(): CheckResult[] {
  return Object.keys(CHECKS).map((check) => ({ check, ...skipped('the cluster was not reached') }));
}

export async function diagnose(api: Api, namespace: string): Promise<CheckResult[]> {
  const installation: Installation = { api, namespace, hooks: [] };
  const results: CheckResult[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    const outcome = await runCheck(check, installation);
    results.push({ check: name, ...outcome });
  }
  return results;
}
