/** Runs the checks of `release-guard doctor`, causes before their effects. */
import { type Api, hasStatus } from '../kube/api';
import { checkCertificates } from './checks/certificates';
import { checkCoverage } from './checks/coverage';
import { checkContents, checkPermissions, checkReadiness } from './checks/deployment';
import type { Installation } from './checks/installation';
import { failed, type Outcome } from './checks/outcome';
import { checkRegistration, checkRoute } from './checks/registration';

export interface CheckResult extends Outcome {
  check: string;
}

type Check = (installation: Installation) => Promise<Outcome>;

const CHECKS: Record<string, Check> = {
  registration: checkRegistration,
  coverage: checkCoverage,
  certificates: checkCertificates,
  permissions: checkPermissions,
  contents: checkContents,
  readiness: checkReadiness,
  '/validate': (installation) => checkRoute(installation, '/validate'),
  '/mutate': (installation) => checkRoute(installation, '/mutate'),
  '/stamp': (installation) => checkRoute(installation, '/stamp'),
};

/** A user who may not run one check can still learn something from the others. */
async function runCheck(check: Check, installation: Installation): Promise<Outcome> {
  try {
    return await check(installation);
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    return failed(`could not check: ${error.message}`, 'Run doctor as a cluster admin');
  }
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
