import { Command } from 'commander';
import { type Api, hasStatus } from '../../kube/api';
import { isRefusal } from '../../kube/common-metadata';
import { messageOf } from '../../util/errors';
import {
  EXIT_FINDINGS,
  type Format,
  outputOption,
  printJson,
  printLines,
  Table,
} from '../shared/output';
import { openSession, type SessionOptions, withSessionOptions } from '../shared/session';
import { checkCertificates } from './checks/certificates';
import { failed, type Installation, type Outcome, skipped } from './checks/check';
import { checkCoverage, checkData } from './checks/coverage';
import { checkPriority, checkReadiness } from './checks/deployment';
import { checkContents, checkPermissions } from './checks/permissions';
import { checkArming, checkRegistration, checkRoute } from './checks/registration';
import { checkTrail, checkWrites, SATISFY_THE_POLICY } from './checks/writes';

export interface CheckResult extends Outcome {
  check: string;
}

type Check = (installation: Installation) => Outcome | Promise<Outcome>;

/** Causes come before their effects. */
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
function undiagnosed(): CheckResult[] {
  return Object.keys(CHECKS).map((check) => ({ check, ...skipped('the cluster was not reached') }));
}

async function diagnose(api: Api, namespace: string): Promise<CheckResult[]> {
  const installation: Installation = { api, namespace, hooks: [] };
  const results: CheckResult[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    const outcome = await runCheck(check, installation);
    results.push({ check: name, ...outcome });
  }
  return results;
}

interface DoctorOptions extends SessionOptions {
  output: Format;
}

function cellsOf({ status, check, detail }: CheckResult): string[] {
  return [status === 'failed' ? 'FAILED' : status, check, detail];
}

/** A fix is long, so it goes under its row and not into a column. */
function resultLines(results: CheckResult[]): string[] {
  const rows = new Table().lines(results.map(cellsOf));
  return rows.flatMap((row, index) => {
    const fix = results[index]?.fix;
    return fix ? [row, `    fix: ${fix}`] : [row];
  });
}

function print(results: CheckResult[], output: Format): void {
  if (output === 'json') printJson(results);
  else printLines(resultLines(results));
}

async function doctor(options: DoctorOptions): Promise<void> {
  // Looking the namespace up shows whether the cluster answers at all, so that is always done.
  const session = await openSession({ ...options, guardNamespace: undefined }).catch((error) => {
    print(undiagnosed(), options.output);
    throw error;
  });
  const namespace = options.guardNamespace ?? options.namespace ?? session.guardNamespace;
  const results = await diagnose(session.api, namespace);
  print(results, options.output);
  if (results.some((result) => result.status === 'failed')) process.exitCode = EXIT_FINDINGS;
}

export function doctorCommand(): Command {
  return withSessionOptions(new Command('doctor'), 'the same as --guard-namespace')
    .description('check the installation, and that requests reach the guard')
    .addOption(outputOption('table', 'json'))
    .action(doctor);
}
