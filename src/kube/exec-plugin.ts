/**
 * Runs a kubeconfig's `exec` plugin as kubectl does. client-node's runner gives a plugin neither
 * KUBERNETES_EXEC_INFO nor the terminal, and goes on without credentials if it returns none.
 */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { isatty } from 'node:tty';
import yaml from 'js-yaml';
import * as v from 'valibot';
import { codeOf, messageOf, UserError } from '../util/errors';
import { MIB } from '../util/memory';
import { parseTime } from '../util/time';
import type { Cluster, Exec } from './kubeconfig-file';
import { readAuthority } from './trust';

const V1 = 'client.authentication.k8s.io/v1';
const V1_BETA = 'client.authentication.k8s.io/v1beta1';
/** The cluster's extension that holds settings for the plugin. */
const EXTENSION = 'client.authentication.k8s.io/exec';
const STANDARD_INPUT = 0;
const MAX_OUTPUT_BYTES = MIB;

const text = v.nullish(v.string(), '');
const EXEC_CREDENTIAL = v.object({
  apiVersion: text,
  status: v.object({
    token: text,
    clientCertificateData: text,
    clientKeyData: text,
    expirationTimestamp: text,
  }),
});

/** A part that the plugin did not return is empty. */
export interface PluginCredential {
  token: string;
  cert: string;
  key: string;
  expiresAt: number;
}

function clusterInfo(cluster: Cluster): object {
  const authority = Buffer.from(readAuthority(cluster)).toString('base64');
  const info = {
    server: cluster.server,
    'tls-server-name': cluster['tls-server-name'],
    'insecure-skip-tls-verify': cluster['insecure-skip-tls-verify'],
    'certificate-authority-data': authority,
    'proxy-url': cluster['proxy-url'],
    'disable-compression': cluster['disable-compression'],
  };
  const setFields = Object.entries(info).filter(([, value]) => value);
  const config = cluster.extensions.find(({ name }) => name === EXTENSION)?.extension ?? null;
  return { ...Object.fromEntries(setFields), config };
}

function isInteractive({ interactiveMode }: Exec): boolean {
  if (interactiveMode === 'Never') return false;
  const hasTerminal = isatty(STANDARD_INPUT);
  if (interactiveMode === 'Always' && !hasTerminal) {
    throw new Error('its interactiveMode is Always, but standard input is not a terminal');
  }
  return hasTerminal;
}

async function outputOf(exec: Exec, cluster: Cluster): Promise<string> {
  const interactive = isInteractive(exec);
  const spec = { cluster: exec.provideClusterInfo ? clusterInfo(cluster) : undefined, interactive };
  const info = { kind: 'ExecCredential', apiVersion: exec.apiVersion || V1_BETA, spec };
  const env = {
    ...process.env,
    ...Object.fromEntries(exec.env.map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify(info),
  };
  // A plugin prints its prompts and its errors on standard error, for the user to see.
  const child = spawn(exec.command, exec.args, {
    env,
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const chunks: Buffer[] = [];
  let size = 0;
  child.stdout.on('data', (chunk: Buffer) => {
    size += chunk.length;
    if (size > MAX_OUTPUT_BYTES) child.stdout.destroy();
    else chunks.push(chunk);
  });
  const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
  if (size > MAX_OUTPUT_BYTES) throw new Error('it printed more than 1 MiB');
  if (code !== 0) throw new Error(signal ? `it was ended by ${signal}` : `it exited with ${code}`);
  return Buffer.concat(chunks).toString();
}

/** kubectl takes YAML as well as JSON. A parser's error is dropped: it could quote the token. */
function parseOutput(output: string): v.InferOutput<typeof EXEC_CREDENTIAL> {
  try {
    return v.parse(EXEC_CREDENTIAL, yaml.load(output, { schema: yaml.CORE_SCHEMA, json: true }));
  } catch {
    throw new Error('it did not print an ExecCredential with a status');
  }
}

function readCredential(output: string, exec: Exec): PluginCredential {
  const { apiVersion, status } = parseOutput(output);
  if (apiVersion && exec.apiVersion && apiVersion !== exec.apiVersion) {
    throw new Error(`it answered in ${apiVersion}, but the kubeconfig asks for ${exec.apiVersion}`);
  }
  const { token, clientCertificateData: cert, clientKeyData: key } = status;
  if (Boolean(cert) !== Boolean(key)) throw new Error('it must return a certificate with its key');
  if (!token && !cert) throw new Error('it returned neither a token nor a certificate');
  // Without an expiry, a credential is good until the API server refuses it.
  return { token, cert, key, expiresAt: parseTime(status.expirationTimestamp) ?? Infinity };
}

export async function runPlugin(exec: Exec, cluster: Cluster): Promise<PluginCredential> {
  try {
    if (!exec.command) throw new Error('it has no command');
    if (![V1, V1_BETA, ''].includes(exec.apiVersion)) {
      throw new Error(`its apiVersion must be ${V1} or ${V1_BETA}`);
    }
    return readCredential(await outputOf(exec, cluster), exec);
  } catch (error) {
    const hint = exec.installHint.trim().replace(/\s+/g, ' ');
    const cause = codeOf(error) === 'ENOENT' ? `it was not found. ${hint}` : messageOf(error);
    throw new UserError(`cannot log in with the exec plugin "${exec.command}": ${cause}`.trim());
  }
}
