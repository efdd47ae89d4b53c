/** Checks that the guard's Pods are ready, and may do their work. */
import { GUARD } from '../../../model/names';
import { summarise } from '../../../util/text';
import { mayListEverything, missingPermissions } from '../permissions';
import {
  failed,
  type Installation,
  logsCommand,
  mountedTlsSecret,
  ok,
  type Outcome,
  OUTSIDE,
  readDeployment,
  REINSTALL,
  runsOutsideCluster,
  skipped,
} from './check';

export async function checkPermissions(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { api, namespace } = installation;
  const deployment = await readDeployment(installation);
  const account = deployment?.spec.template.spec.serviceAccountName ?? GUARD;
  const keepsCertificates = !mountedTlsSecret(deployment);

  const missing = await missingPermissions(api, namespace, account, keepsCertificates);
  if (missing.length > 0) {
    return failed(`the service account ${account} cannot ${summarise(missing, 6)}`, REINSTALL);
  }
  return ok(`the service account ${account} has what it needs`);
}

/** Withholding this right is a choice that the chart offers, so its lack is no failure. */
export async function checkContents(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { api, namespace } = installation;
  const deployment = await readDeployment(installation);
  const account = deployment?.spec.template.spec.serviceAccountName ?? GUARD;
  if (await mayListEverything(api, namespace, account)) {
    return ok('the guard can look into a Namespace or CRD before a release deletes it');
  }
  return skipped(
    'the guard may not list every kind (rbac.listContents), so for other kinds than Secrets and ' +
      "ConfigMaps only Helm's records tell it what a Namespace or CRD contains",
  );
}

export async function checkReadiness(installation: Installation): Promise<Outcome> {
  if (runsOutsideCluster(installation)) return OUTSIDE;
  const { namespace } = installation;
  const deployment = await readDeployment(installation);
  if (!deployment) return failed(`there is no Deployment ${namespace}/${GUARD}`, REINSTALL);

  const wanted = deployment.spec.replicas;
  const ready = deployment.status.readyReplicas ?? 0;
  const detail = `${ready} of ${wanted} replicas are ready`;
  if (ready > 0 && ready >= wanted) return ok(detail);
  const fix = `See kubectl -n ${namespace} describe pods, and ${logsCommand(installation)}`;
  return failed(detail, fix);
}
