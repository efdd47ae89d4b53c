/** Which proxy a server is reached through, by the rules of Go's programs and so of kubectl. */
import { BlockList, isIP } from 'node:net';
import { UserError } from '../util/errors';

const SCHEMES = ['http:', 'https:', 'socks5:', 'socks5h:'];
const LOOPBACK = ['127.0.0.0/8', '::1/128'];

export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

/** `range` is an address, with or without a prefix length. */
function isInRange(host: string, range: string): boolean {
  const [address = '', prefix] = range.split('/');
  const list = new BlockList();
  try {
    if (prefix) list.addSubnet(address, Number(prefix), familyOf(address));
    else list.addAddress(address, familyOf(address));
  } catch {
    // It is a domain, or it is malformed.
    return false;
  }
  return list.check(host, familyOf(host));
}

/** `example.com` covers itself and its subdomains. With `.` or `*.` in front, only those. */
function isInDomain(host: string, pattern: string): boolean {
  const domain = pattern.replace(/^\*\./, '.');
  if (domain.startsWith('.')) return host.endsWith(domain);
  return host === domain || host.endsWith(`.${domain}`);
}

/** Whether one entry of NO_PROXY covers the server. */
function covers(entry: string, server: URL): boolean {
  if (entry === '*') return true;
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]+)):(\d+)$/.exec(entry) ?? [];
  const defaultPort = server.protocol === 'https:' ? '443' : '80';
  if (port && port !== (server.port || defaultPort)) return false;
  const pattern = bracketed ?? plain ?? entry;
  const host = hostOf(server);
  return isIP(host) ? isInRange(host, pattern) : isInDomain(host, pattern);
}

function isExempt(server: URL, env: NodeJS.ProcessEnv): boolean {
  if (server.hostname === 'localhost') return true;
  const listed = (env.NO_PROXY || env.no_proxy || '').toLowerCase().split(',');
  const entries = [...LOOPBACK, ...listed.map((entry) => entry.trim()).filter(Boolean)];
  return entries.some((entry) => covers(entry, server));
}

function parseProxy(address: string, source: string): URL {
  const withScheme = address.includes('://') ? address : `http://${address}`;
  const proxy = URL.canParse(withScheme) ? new URL(withScheme) : undefined;
  if (!proxy || !SCHEMES.includes(proxy.protocol)) {
    // The address is not quoted, because it may hold a password.
    throw new UserError(`${source} must be an http://, https:// or socks5:// URL`);
  }
  // kubectl lets the proxy look up the server's name, which is often known only behind it.
  if (proxy.protocol === 'socks5:') proxy.protocol = 'socks5h:';
  return proxy;
}

/** The cluster's `proxy-url` always holds. Only the environment's proxy has exceptions. */
export function chooseProxy(
  server: URL,
  proxyUrl: string,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, "the kubeconfig's proxy-url");
  const variable = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const address = env[variable] || env[variable.toLowerCase()];
  if (!address || isExempt(server, env)) return undefined;
  return parseProxy(address, variable);
}
