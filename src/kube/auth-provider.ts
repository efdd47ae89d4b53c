/** Gets a token from a kubeconfig's `auth-provider`, of which kubectl still knows only `oidc`. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { codeOf, messageOf, UserError } from '../util/errors';
import { SECOND } from '../util/time';
import { findTarget, type Target } from './kubeconfig';
import type { AuthProvider } from './kubeconfig-file';

const RENEWAL_TIMEOUT = 30 * SECOND;

/** The Authorization header; undefined if the provider has no token that is still valid. */
async function headerFrom({ name, config }: AuthProvider): Promise<string | undefined> {
  // The library would spend the refresh token, and not write the next one to the file.
  const authProvider = { name, config: { ...config, 'refresh-token': undefined } };
  const library = new KubeConfig();
  library.loadFromClusterAndUser(
    { name, server: '', skipTLSVerify: false },
    { name, authProvider },
  );
  const request: { headers?: { Authorization?: string } } = {};
  await library.applyToHTTPSOptions(request).catch((error) => {
    // An error from reading an id-token would quote it.
    throw new Error(name === 'oidc' ? 'its id-token is not a JWT' : messageOf(error));
  });
  return request.headers?.Authorization;
}

async function headerFromFile({ kubeconfig, context }: Target): Promise<string | undefined> {
  const provider = findTarget({ kubeconfig, context }).user?.['auth-provider'];
  return provider ? headerFrom(provider) : undefined;
}

/**
 * A refresh token may be good for one use, so the next one must be written to the right file, under
 * kubectl's lock. kubectl does that before any request.
 */
async function letKubectlRenew({ kubeconfig, context }: Target): Promise<void> {
  const file = kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [];
  const child = spawn('kubectl', [...file, `--context=${context}`, 'get', '--raw=/version'], {
    stdio: ['ignore', 'ignore', 'inherit'],
    timeout: RENEWAL_TIMEOUT,
  });
  await once(child, 'close').catch((error) => {
    const cause = codeOf(error) === 'ENOENT' ? 'is not on PATH' : `failed: ${messageOf(error)}`;
    throw new Error(`its id-token has expired, and kubectl, which renews it, ${cause}`);
  });
}

async function renewedHeader(target: Target, { name, config }: AuthProvider): Promise<string> {
  if (name !== 'oidc') throw new Error('it gave no token. Use an exec plugin in its place');
  // Another program may have renewed it since the file was read.
  let header = await headerFromFile(target);
  if (!header && config['refresh-token']) {
    await letKubectlRenew(target);
    header = await headerFromFile(target);
  }
  if (!header) throw new Error('its id-token has expired and could not be renewed. Log in again');
  return header;
}

export async function askProvider(target: Target, provider: AuthProvider): Promise<string> {
  try {
    return (await headerFrom(provider)) ?? (await renewedHeader(target, provider));
  } catch (error) {
    const failure = `cannot log in with the auth-provider "${provider.name}"`;
    throw new UserError(`${failure}: ${messageOf(error)}`);
  }
}
