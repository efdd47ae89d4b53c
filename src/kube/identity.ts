/** Turns a kubeconfig's user into what a request carries. It fails rather than go anonymous. */
import { readFileSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import { messageOf, UserError } from '../util/errors';
import { SECOND } from '../util/time';
import { askProvider } from './auth-provider';
import { runPlugin } from './exec-plugin';
import type { Target } from './kubeconfig';
import type { User } from './kubeconfig-file';
import { type Certificates, readAuthority, readPem } from './trust';

/** Tokens and certificates in files rotate, so they are read again after this long. */
const FILE_LIFETIME = 30 * SECOND;

export interface Identity {
  headers: OutgoingHttpHeaders;
  certificates: Certificates;
  expiresAt: number;
}

/** What proves who the user is. A part that is not used is empty. */
interface Proof {
  authorization: string;
  cert: string;
  key: string;
  expiresAt: number;
}

function bearer(token: string): string {
  return token.trim() && `Bearer ${token.trim()}`;
}

/** The file wins, because it may have been renewed. `token` stands in while it cannot be read. */
function tokenOf({ token, tokenFile }: User): string {
  if (!tokenFile) return token;
  try {
    const fromFile = readFileSync(tokenFile, 'utf8').trim();
    if (!fromFile) throw new Error(`${tokenFile} is empty`);
    return fromFile;
  } catch (error) {
    if (token) return token;
    throw new UserError(`cannot read the kubeconfig's tokenFile: ${messageOf(error)}`);
  }
}

async function authorizationOf(target: Target, user: User): Promise<string> {
  const token = tokenOf(user);
  if (token) return bearer(token);
  if (user.username) {
    return `Basic ${Buffer.from(`${user.username}:${user.password}`).toString('base64')}`;
  }
  return user['auth-provider'] ? askProvider(target, user['auth-provider']) : '';
}

/** As for kubectl, a plugin runs only if the user has no other credentials. */
async function proofOf(target: Target, user: User): Promise<Proof> {
  const { cluster, userName } = target;
  const cert = readPem(user, 'client-certificate');
  const key = cert && readPem(user, 'client-key');
  if (cert && !key) {
    throw new UserError(`the kubeconfig's user "${userName}" has a certificate but no client-key`);
  }
  const authorization = await authorizationOf(target, user);
  if (authorization || cert) {
    return { authorization, cert, key, expiresAt: Date.now() + FILE_LIFETIME };
  }
  if (!user.exec) throw new UserError(`the kubeconfig's user "${userName}" has no credentials`);
  const { token, ...rest } = await runPlugin(user.exec, cluster);
  return { authorization: bearer(token), ...rest };
}

/** Node sends a character of a header as one byte, and the API server reads UTF-8. */
function headerValue(text: string): string {
  return Buffer.from(text).toString('latin1');
}

/** The API server undoes this escaping. Parentheses may stand in a URL, but not in a header. */
function headerName(text: string): string {
  return encodeURIComponent(text).replaceAll('(', '%28').replaceAll(')', '%29');
}

function impersonation(user: User | undefined): OutgoingHttpHeaders {
  if (!user) return {};
  const wanted: Record<string, string[]> = {
    user: user.as ? [user.as] : [],
    uid: user['as-uid'] ? [user['as-uid']] : [],
    group: user['as-groups'],
  };
  for (const [key, values] of Object.entries(user['as-user-extra'])) {
    wanted[`extra-${headerName(key)}`] = values;
  }
  const headers: OutgoingHttpHeaders = {};
  for (const [name, values] of Object.entries(wanted)) {
    if (values.length === 0) continue;
    if (!user.as) throw new UserError('as-uid, as-groups and as-user-extra need "as" beside them');
    headers[`impersonate-${name}`] = values.map(headerValue);
  }
  return headers;
}

function missingUser({ context, userName }: Target): UserError {
  if (!userName) return new UserError(`the kubeconfig's context "${context}" names no user`);
  return new UserError(
    `the kubeconfig has no user "${userName}", which the context "${context}" needs`,
  );
}

export function isPlainHttp({ server }: Target): boolean {
  return server.startsWith('http:');
}

export async function identify(target: Target): Promise<Identity> {
  const { user, cluster } = target;
  const headers = impersonation(user);
  // Credentials never travel unencrypted. Such a server, like `kubectl proxy`, adds its own.
  if (isPlainHttp(target)) {
    return { headers, certificates: { ca: '', cert: '', key: '' }, expiresAt: Infinity };
  }
  if (!user) throw missingUser(target);
  const ca = readAuthority(cluster);
  const { authorization, cert, key, expiresAt } = await proofOf(target, user);
  if (authorization) headers.authorization = authorization;
  return { headers, certificates: { ca, cert, key }, expiresAt };
}
