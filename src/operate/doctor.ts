import { X509Certificate } from 'node:crypto';
import { decisionsPath } from '../audit/stored-decision';
import { messageOf } from '../util/errors';
import { GUARD, TLS_SECRET_NAME } from '../model/names';
import { summarise } from '../util/text';
import { formatTime } from '../util/time';
import { type Api, ApiError, hasStatus } from '../kube/api';
import { getIfExists, resourcePath } from '../kube/requests';
import {
  BOTH_WEBHOOK_KINDS,
  WEBHOOK_KINDS,
  type Webhook,
  type WebhookConfiguration,
  webhookPath,
} from '../kube/webhook-configuration';
import { BACKDATING, expiryOf, serviceHosts, splitPem } from '../webhook/tls/certificates';
import { missingPermissions } from './permissions';
import { PROBES } from './probe';
import { HOOK_NAMES } from './webhooks';

export interface CheckResult {
  check: string;
  status: 'ok' | 'failed' | 'skipped';
  detail: string;
  fix?: string;
}

type Verdict = Omit<CheckResult, 'check'>;

interface Deployment {
  spec: {
    replicas: number;
    template: {
      spec: {
        serviceAccountName: string;
        volumes?: { name: string; secret?: { secretName: string } }[];
      };
    };
  };
  status: { readyReplicas?: number };
}

const REINSTALL = 'Run helm upgrade --install, or kubectl apply -k, again (docs/install.md)';
/** Renewal comes with a third of the lifetime left, so less than this means that it has not worked. */
const OVERDUE = 1 / 6;

const ok = (detail: string): Verdict => ({ status: 'ok', detail });
const failed = (detail: string, fix: string): Verdict => ({ status: 'failed', detail, fix });
const OUTSIDE: Verdict = { status: 'skipped', detail: 'the guard runs outside the cluster' };

function decodePem(base64: string | undefined): string[] {
  return splitPem(Buffer.from(base64 ?? '', 'base64').toString());
}

function unexpiredCas(hook: Webhook): string[] {
  return decodePem(hook.clientConfig.caBundle).filter((ca) => expiryOf(ca) > Date.now());
}

function judgeExpiry(certificate: X509Certificate, renew: string): Verdict {
  const expiry = Date.parse(certificate.validTo);
  const lifetime = Math.max(0, expiry - Date.parse(certificate.validFrom) - BACKDATING);
  const isOverdue = expiry - Date.now() < lifetime * OVERDUE;
  return isOverdue
    ? failed(`the serving certificate runs out at ${formatTime(expiry)}`, renew)
    : ok(`trusted by every hook, valid until ${formatTime(expiry)}`);
}

class Doctor {
  private hooks: Webhook[] = [];
  private readonly readLog: string;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
  ) {
    this.readLog = `kubectl -n ${namespace} logs deployment/${GUARD}`;
  }

  async registration(): Promise<Verdict> {
    for (const kind of BOTH_WEBHOOK_KINDS) {
      const configuration = await getIfExists<WebhookConfiguration>(this.api, webhookPath(kind));
      if (!configuration)
        return failed(`there is no ${WEBHOOK_KINDS[kind]} named ${GUARD}`, REINSTALL);
      this.hooks.push(...(configuration.webhooks ?? []));
    }
    if (!(await getIfExists(this.api, decisionsPath(this.namespace), { query: { limit: 1 } })))
      return failed("the audit trail's CRD is missing", REINSTALL);
    const missing = HOOK_NAMES.filter((name) => !this.hooks.some((hook) => hook.name === name));
    return missing.length
      ? failed(`these hooks are missing: ${missing.join(', ')}`, REINSTALL)
      : ok(`${this.hooks.length} hooks are registered`);
  }

  async certificates(): Promise<Verdict> {
    const mountedSecret = this.isOutside ? undefined : await this.mountedSecret();
    const renew = mountedSecret
      ? `Renew the Secret ${mountedSecret}, and see that caBundle holds its CA (docs/tls.md)`
      : `A running replica mends this; see why none does: ${this.readLog}`;
    const bundles = this.hooks.map(unexpiredCas);
    if (!bundles.length) return { status: 'skipped', detail: 'no hook is registered' };
    if (bundles.some((bundle) => !bundle.length))
      return failed('a hook has no valid CA in its caBundle', renew);
    if (this.isOutside) return ok('every hook has a valid CA');
    return this.servingCertificate(mountedSecret ?? TLS_SECRET_NAME, bundles, renew);
  }

  private async servingCertificate(
    secretName: string,
    bundles: string[][],
    renew: string,
  ): Promise<Verdict> {
    const secret = await getIfExists(
      this.api,
      resourcePath('v1', 'secrets', this.namespace, secretName),
    );
    const chain = decodePem(secret?.data?.['tls.crt']).map((cert) => new X509Certificate(cert));
    const [certificate] = chain;
    if (!certificate) return failed(`the Secret ${secretName} holds no serving certificate`, renew);
    const [host = ''] = serviceHosts(GUARD, this.namespace);
    if (!certificate.checkHost(host))
      return failed(`the serving certificate is not for ${host}`, renew);
    const trusts = (ca: string): boolean =>
      chain.some((link) => link.verify(new X509Certificate(ca).publicKey));
    if (!bundles.every((bundle) => bundle.some(trusts)))
      return failed("a hook's caBundle does not trust the serving certificate", renew);
    return judgeExpiry(certificate, renew);
  }

  async permissions(): Promise<Verdict> {
    if (this.isOutside) return OUTSIDE;
    const account = (await this.deployment())?.spec.template.spec.serviceAccountName ?? GUARD;
    const missing = await missingPermissions(
      this.api,
      this.namespace,
      account,
      !(await this.mountedSecret()),
    );
    return missing.length
      ? failed(`the service account ${account} cannot ${summarise(missing, 6)}`, REINSTALL)
      : ok(`the service account ${account} has what it needs`);
  }

  async readiness(): Promise<Verdict> {
    if (this.isOutside) return OUTSIDE;
    const deployment = await this.deployment();
    if (!deployment) return failed(`there is no Deployment ${this.namespace}/${GUARD}`, REINSTALL);
    const ready = deployment.status.readyReplicas ?? 0;
    const detail = `${ready} of ${deployment.spec.replicas} replicas are ready`;
    return ready && ready >= deployment.spec.replicas
      ? ok(detail)
      : failed(detail, `See kubectl -n ${this.namespace} describe pods, and ${this.readLog}`);
  }

  async reaches(route: keyof typeof PROBES): Promise<Verdict> {
    const fix =
      'Mend any failure above. Then see that the API server can reach the Pods on port 8443 (firewall, NetworkPolicy), and that the policy does not exempt you';
    try {
      return (await PROBES[route](this.api, this.namespace))
        ? ok('a dry run reached the guard')
        : failed('a dry run passed without reaching the guard', fix);
    } catch (error) {
      if (hasStatus(error, 404)) return failed(error.message, REINSTALL);
      if (hasStatus(error, 500)) return failed(error.message, fix);
      throw error;
    }
  }

  private get isOutside(): boolean {
    return this.hooks.some((hook) => hook.clientConfig.url);
  }

  private deployment(): Promise<Deployment | undefined> {
    return getIfExists(this.api, resourcePath('apps/v1', 'deployments', this.namespace, GUARD));
  }

  private async mountedSecret(): Promise<string | undefined> {
    return (await this.deployment())?.spec.template.spec.volumes?.find(
      (volume) => volume.name === 'tls',
    )?.secret?.secretName;
  }
}

export async function diagnose(api: Api, namespace: string): Promise<CheckResult[]> {
  const doctor = new Doctor(api, namespace);
  const checks: Record<string, () => Promise<Verdict>> = {
    registration: () => doctor.registration(),
    certificates: () => doctor.certificates(),
    permissions: () => doctor.permissions(),
    readiness: () => doctor.readiness(),
    '/validate': () => doctor.reaches('/validate'),
    '/mutate': () => doctor.reaches('/mutate'),
    '/stamp': () => doctor.reaches('/stamp'),
  };
  const results: CheckResult[] = [];
  for (const [check, run] of Object.entries(checks)) {
    const verdict = await run().catch((error: unknown) => {
      if (!(error instanceof ApiError) || error.status !== 403) throw error;
      return failed(`could not check: ${messageOf(error)}`, 'Run doctor as a cluster admin');
    });
    results.push({ check, ...verdict });
  }
  return results;
}
