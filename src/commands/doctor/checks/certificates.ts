/** Checks that the API server can trust the certificate that the guard serves. */
import { X509Certificate } from 'node:crypto';
import { getIfExists, resourcePath } from '../../../kube/requests';
import type { Webhook } from '../../../kube/webhook-configuration';
import { GUARD, TLS_SECRET_NAME } from '../../../model/names';
import {
  BACKDATING,
  expiryOf,
  serviceHosts,
  splitPem,
  startOf,
} from '../../../server/tls/certificates';
import { formatTime } from '../../../util/time';
import {
  failed,
  type Installation,
  logsCommand,
  mountedTlsSecret,
  ok,
  type Outcome,
  readDeployment,
  runsOutsideCluster,
  skipped,
} from './check';

/** Renewal comes with a third of the lifetime left. With half of that left, it has not worked. */
const OVERDUE_SHARE = 1 / 6;

function decodePem(base64: string | undefined): string[] {
  return splitPem(Buffer.from(base64 ?? '', 'base64').toString());
}

function validCas(hook: Webhook): string[] {
  const now = Date.now();
  return decodePem(hook.clientConfig.caBundle).filter(
    (ca) => startOf(ca) <= now && expiryOf(ca) > now,
  );
}

function trusts(hook: Webhook, chain: X509Certificate[]): boolean {
  return validCas(hook).some((ca) => {
    const { publicKey } = new X509Certificate(ca);
    return chain.some((link) => link.verify(publicKey));
  });
}

function renewalAdvice(installation: Installation, mountedSecret: string | undefined): string {
  if (mountedSecret) {
    return `Renew the Secret ${mountedSecret}, and see that caBundle holds its CA`;
  }
  return `A running replica mends this; see why none does: ${logsCommand(installation)}`;
}

function checkExpiry(certificate: X509Certificate, fix: string): Outcome {
  const expiry = Date.parse(certificate.validTo);
  const start = Date.parse(certificate.validFrom);
  if (start > Date.now()) {
    return failed(`the serving certificate is not valid until ${formatTime(start)}`, fix);
  }
  const lifetime = Math.max(0, expiry - start - BACKDATING);
  const isOverdue = expiry - Date.now() < lifetime * OVERDUE_SHARE;
  if (isOverdue) return failed(`the serving certificate runs out at ${formatTime(expiry)}`, fix);
  return ok(`trusted by every hook, valid until ${formatTime(expiry)}`);
}

async function checkServingCertificate(
  { api, namespace, hooks }: Installation,
  secretName: string,
  fix: string,
): Promise<Outcome> {
  const secret = await getIfExists(api, resourcePath('v1', 'secrets', namespace, secretName));
  const chain = decodePem(secret?.data?.['tls.crt']).map((pem) => new X509Certificate(pem));
  const [certificate] = chain;
  if (!certificate) return failed(`the Secret ${secretName} holds no serving certificate`, fix);

  const [host = ''] = serviceHosts(GUARD, namespace);
  if (!certificate.checkHost(host)) {
    return failed(`the serving certificate is not for ${host}`, fix);
  }
  if (!hooks.every((hook) => trusts(hook, chain))) {
    return failed("a hook's caBundle does not trust the serving certificate", fix);
  }
  return checkExpiry(certificate, fix);
}

export async function checkCertificates(installation: Installation): Promise<Outcome> {
  const { hooks } = installation;
  const isOutside = runsOutsideCluster(installation);
  const deployment = isOutside ? undefined : await readDeployment(installation);
  const mountedSecret = mountedTlsSecret(deployment);
  const fix = renewalAdvice(installation, mountedSecret);

  if (hooks.length === 0) return skipped('no hook is registered');
  if (hooks.some((hook) => validCas(hook).length === 0)) {
    return failed('a hook has no valid CA in its caBundle', fix);
  }
  // A guard outside the cluster keeps its certificate in no Secret, so there is no more to see.
  if (isOutside) return ok('every hook has a valid CA');
  return checkServingCertificate(installation, mountedSecret ?? TLS_SECRET_NAME, fix);
}
