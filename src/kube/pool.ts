import { Agent as HttpAgent } from 'node:http';
import { Agent, type AgentOptions, type RequestOptions } from 'node:https';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { SECOND } from '../util/time';
import { isPlainHttp } from './identity';
import type { Target } from './kubeconfig';
import { type Certificates, defaultAuthorities, tlsOptions } from './trust';

/** An unused connection is closed after this long, before a load balancer drops it unannounced. */
const IDLE_TIMEOUT = 30 * SECOND;

/** client-node has agents for HTTP and SOCKS proxies, but takes no options for them. */
async function proxyAgent(target: Target, proxy: URL, ca: string): Promise<Agent> {
  const library = new KubeConfig();
  // client-node wants `skipTLSVerify` for plain HTTP, where there is nothing to verify.
  const cluster = {
    server: target.server,
    proxyUrl: proxy.href,
    skipTLSVerify: isPlainHttp(target),
  };
  library.loadFromClusterAndUser({ name: 'cluster', ...cluster }, { name: 'user' });
  const request: RequestOptions = {};
  await library.applyToHTTPSOptions(request);
  const agent = request.agent as Agent;
  if (proxy.protocol !== 'https:') return agent;
  // kubectl checks a proxy's certificate as it checks the server's.
  const proxyRequestOptions = {
    ca: [ca, ...defaultAuthorities()].filter(Boolean),
    ...(target.cluster['insecure-skip-tls-verify'] && { rejectUnauthorized: false }),
  };
  return Object.assign(agent, { proxyRequestOptions });
}

/** Connections to the API server that are kept for reuse. Past `size`, a request waits for one. */
export class Pool {
  private current?: { certificates: Certificates; agent: Promise<HttpAgent> };

  constructor(
    private readonly target: Target,
    private readonly size: number,
  ) {}

  /** A connection keeps the certificates that it began with, so new ones need a new agent. */
  agentFor(certificates: Certificates): Promise<HttpAgent> {
    if (this.current?.certificates !== certificates) {
      this.current = { certificates, agent: this.makeAgent(certificates) };
    }
    return this.current.agent;
  }

  private async makeAgent(certificates: Certificates): Promise<HttpAgent> {
    const { target } = this;
    const reuse = { keepAlive: true, maxSockets: this.size };
    const tls = isPlainHttp(target) ? {} : tlsOptions(target, certificates);
    const options: AgentOptions = { ...reuse, ...tls, timeout: IDLE_TIMEOUT };
    if (!target.proxy) return isPlainHttp(target) ? new HttpAgent(options) : new Agent(options);
    const agent = await proxyAgent(target, target.proxy, certificates.ca);
    Object.assign(agent.options, options);
    return Object.assign(agent, reuse);
  }
}
