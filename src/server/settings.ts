import type { AuditOptions } from '../audit/setup';
import type { Api } from '../kube/api';
import type { Policy } from '../policy/policy';
import type { CertificateSource } from './tls/certificates';

/** What `serve` and `dev` tell the one server that they both run. */
export interface ServerSettings extends AuditOptions {
  api: Api;
  namespace: string;
  policy: Policy;
  policyText: string;
  logLevel: string;
  /** With no host, the server listens on every interface. */
  host: string | undefined;
  port: number;
  healthPort: number;
  certificates: CertificateSource;
  clientAuth?: { ca: string; names: string[] };
  /** Answer no call while the guard has no webhook configuration. */
  registeredOnly?: boolean;
  shutdownDelay: number;
  /** In bytes. */
  memoryLimit?: number;
  /** The replica turns ready when this resolves. */
  onListening?(port: number, stopping: AbortSignal): Promise<void>;
  onStopping?(): Promise<void>;
}

export type RunServer = (settings: ServerSettings) => Promise<void>;
