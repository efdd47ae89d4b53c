import type { Api } from '../../../kube/api';
import { getIfExists, resourcePath } from '../../../kube/requests';
import type { Webhook } from '../../../kube/webhook-configuration';
import { GUARD } from '../../../model/names';

export interface Deployment {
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

/** The guard that doctor examines. */
export interface Installation {
  api: Api;
  namespace: string;
  /** The registration check, which runs first, adds the hooks that it finds. */
  hooks: Webhook[];
  /** What the guard says of its own writes. Two checks share this one answer. */
  triedWrites?: Promise<string[] | undefined>;
}

/** The chart registers a Service. `dev` registers a URL, and has no Deployment. */
export function runsOutsideCluster({ hooks }: Installation): boolean {
  return hooks.some((hook) => hook.clientConfig.url);
}

export function readDeployment({ api, namespace }: Installation): Promise<Deployment | undefined> {
  return getIfExists(api, resourcePath('apps/v1', 'deployments', namespace, GUARD));
}

/** The Pods mount no TLS Secret when the guard makes its own certificates. */
export function mountedTlsSecret(deployment: Deployment | undefined): string | undefined {
  const volumes = deployment?.spec.template.spec.volumes ?? [];
  return volumes.find((volume) => volume.name === 'tls')?.secret?.secretName;
}

export function logsCommand({ namespace }: Installation): string {
  return `kubectl -n ${namespace} logs deployment/${GUARD}`;
}

/** What one of doctor's checks found. */
export interface Outcome {
  status: 'ok' | 'failed' | 'skipped';
  detail: string;
  fix?: string;
}

export const REINSTALL = 'Run helm upgrade --install, or kubectl apply -k, again (docs/install.md)';

export function ok(detail: string): Outcome {
  return { status: 'ok', detail };
}

export function failed(detail: string, fix: string): Outcome {
  return { status: 'failed', detail, fix };
}

export function skipped(detail: string): Outcome {
  return { status: 'skipped', detail };
}

export const OUTSIDE = skipped('the guard runs outside the cluster');
