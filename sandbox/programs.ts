/**
 * Finds the programs of a local control plane, and installs the missing ones from conda-forge into
 * a cache.
 */
import { spawnSync } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { runStep } from '../scripts/step';

interface Program {
  binary: string;
  /** Also looked for under this name. */
  alias?: string;
  condaPackage?: string;
  /** Where the conda package puts it, if not in `bin`. */
  condaFolder?: string;
  /** For a program that conda-forge lacks. It is unpacked into the cache, not installed. */
  debianPackage?: string;
  /** Where the Debian package puts it, if not in `usr/bin`. */
  debianFolder?: string;
  versionArguments: string[];
  version: RegExp;
  /** Good enough when the wanted version cannot be had. */
  fallbackVersion?: RegExp;
}

const SUPPORTED_KUBERNETES = /v1\.(29|[3-9]\d)\./;

function server(binary: string, minor: string, fallbackVersion?: RegExp): Program {
  return {
    binary,
    condaPackage: `kubernetes-server=1.${minor}`,
    versionArguments: ['--version'],
    version: new RegExp(`v1\\.${minor}\\.`),
    fallbackVersion,
  };
}

/** A provider is a plugin of OpenTofu. It is never on PATH, and cannot be asked for its version. */
function provider(name: string, version: string): Program {
  const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
  return {
    binary: `terraform-provider-${name}_v${version}`,
    condaPackage: `terraform-provider-${name}=${version}`,
    condaFolder: `plugins/registry.terraform.io/hashicorp/${name}/${version}/${platform}`,
    versionArguments: [],
    version: /^$/,
  };
}

const PROGRAMS = {
  etcd: {
    binary: 'etcd',
    condaPackage: 'etcd',
    versionArguments: ['--version'],
    version: /etcd Version: 3\.([4-9]|\d\d)/,
  },
  apiServer: server('kube-apiserver', '34', SUPPORTED_KUBERNETES),
  controllerManager: server('kube-controller-manager', '34', SUPPORTED_KUBERNETES),
  oldApiServer: server('kube-apiserver', '29'),
  oldControllerManager: server('kube-controller-manager', '29'),
  scheduler: server('kube-scheduler', '34'),
  kubelet: { ...server('kubelet', '34'), condaPackage: 'kubernetes-node=1.34' },
  kubeProxy: { ...server('kube-proxy', '34'), condaPackage: 'kubernetes-node=1.34' },
  // The settings in sandbox/node are those of containerd 1.
  containerd: {
    binary: 'containerd',
    debianPackage: 'containerd',
    versionArguments: ['--version'],
    version: / v?1\.[67]\./,
  },
  runc: {
    binary: 'runc',
    debianPackage: 'runc',
    debianFolder: 'usr/sbin',
    versionArguments: ['--version'],
    version: /^runc version/,
  },
  // It stands for the folder of network plugins.
  hostLocal: {
    binary: 'host-local',
    debianPackage: 'containernetworking-plugins',
    debianFolder: 'usr/lib/cni',
    versionArguments: [],
    version: /CNI host-local/,
  },
  iptables: { binary: 'iptables', versionArguments: ['--version'], version: /^iptables/ },
  // A cloud SDK's dispatcher is passed over: it calls the cluster to pick a version.
  kubectl: {
    binary: 'kubectl',
    condaPackage: 'kubernetes-client=1.34',
    versionArguments: ['version', '--client'],
    version: /v1\.(29|[3-9]\d)\.\d+\s/,
  },
  helm3: {
    binary: 'helm',
    alias: 'helm3',
    condaPackage: 'kubernetes-helm=3.19',
    versionArguments: ['version', '--short'],
    version: /^v3\.(19|[2-9]\d)\./,
  },
  helm4: {
    binary: 'helm',
    alias: 'helm4',
    condaPackage: 'kubernetes-helm=4.2',
    versionArguments: ['version', '--short'],
    version: /^v4\.([2-9]|\d\d)\./,
  },
  // After a change of `apiVersion`, this Helm deletes an object that its new revision still lists.
  oldHelm4: {
    binary: 'helm',
    condaPackage: 'kubernetes-helm=4.0.4',
    versionArguments: ['version', '--short'],
    version: /^v4\.0\.4\b/,
  },
  // This one binary is also Argo CD's controller and repo server.
  argocd: {
    binary: 'argocd',
    condaPackage: 'argocd-cli=3.4.3',
    versionArguments: ['version', '--client', '--short'],
    version: /v3\.4\.3\b/,
  },
  redis: {
    binary: 'redis-server',
    condaPackage: 'redis-server',
    versionArguments: ['--version'],
    version: /Redis server/,
  },
  git: { binary: 'git', condaPackage: 'git', versionArguments: ['--version'], version: /^git / },
  tofu: {
    binary: 'tofu',
    condaPackage: 'opentofu=1.11',
    versionArguments: ['version'],
    version: /^OpenTofu v1\.11\./,
  },
  helmProvider: provider('helm', '3.1.2'),
  oldHelmProvider: provider('helm', '3.1.1'),
  kubernetesProvider: provider('kubernetes', '3.1.0'),
  helmfile: {
    binary: 'helmfile',
    condaPackage: 'helmfile=1.5',
    // The `version` command would look for a newer release on the internet.
    versionArguments: ['--version'],
    version: /version v?1\.5\./,
  },
  promtool: {
    binary: 'promtool',
    debianPackage: 'prometheus',
    versionArguments: ['--version'],
    version: /version [23]\./,
  },
  imageNode: {
    binary: 'node',
    condaPackage: 'nodejs=24',
    versionArguments: ['--version'],
    version: /^v24\./,
  },
  buildah: { binary: 'buildah', versionArguments: ['--version'], version: /^buildah version/ },
  chromium: {
    binary: 'chromium',
    alias: 'google-chrome',
    versionArguments: ['--version'],
    version: /Chrom/,
  },
  wrk: { binary: 'wrk', condaPackage: 'wrk', versionArguments: ['--version'], version: /wrk/ },
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;

export const CACHE =
  process.env.RELEASE_GUARD_CACHE ??
  join(process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'), 'release-guard');

export const HOW_TO_GET_PROGRAMS =
  'Install micromamba, mamba or conda and run this again; or put etcd, kube-apiserver, ' +
  'kube-controller-manager, kubectl and helm on PATH or in $KUBEBUILDER_ASSETS.';

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function onPath(...names: string[]): string[] {
  const folders = [process.env.KUBEBUILDER_ASSETS, ...(process.env.PATH ?? '').split(delimiter)];
  return folders
    .flatMap((folder) => (folder ? names.map((name) => join(folder, name)) : []))
    .filter(isExecutable);
}

function installed(
  { binary, alias, versionArguments }: Program,
  version: RegExp | undefined,
): string | undefined {
  return (
    version &&
    onPath(binary, alias ?? binary).find((path) => {
      const { stdout, stderr } = spawnSync(path, versionArguments, {
        encoding: 'utf8',
        timeout: 10_000,
        env: { ...process.env, KUBECONFIG: join(CACHE, 'none') },
      });
      return version.test(`${stdout}${stderr}`);
    })
  );
}

/** An interrupted install must not pass for a whole one. */
const FINISHED = '.finished';
/** A package can hold several programs, and its failure is shown only once. */
const triedPrefixes = new Set<string>();

/** Whether `prefix` holds a whole install, now that `install` has had its turn. */
function ensureInstalled(prefix: string, install: () => boolean): boolean {
  const finished = join(prefix, FINISHED);
  if (existsSync(finished)) return true;
  if (triedPrefixes.has(prefix)) return false;
  triedPrefixes.add(prefix);
  if (!install()) return false;
  writeFileSync(finished, '');
  return true;
}

function installWithConda(condaPackage: string, prefix: string): boolean {
  const [conda] = [...onPath('micromamba'), ...onPath('mamba'), ...onPath('conda')];
  if (!conda) return false;
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(CACHE, { recursive: true });
  const title = `Installing ${condaPackage} from conda-forge into ${CACHE}`;
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  return runStep(title, conda, ['create', '--yes', '--prefix', prefix, ...channel, condaPackage]);
}

function unpackFromDebian(debianPackage: string, prefix: string): boolean {
  if (onPath('apt-get').length === 0) return false;
  rmSync(prefix, { recursive: true, force: true });
  mkdirSync(prefix, { recursive: true });
  const title = `Unpacking Debian's ${debianPackage} into ${CACHE}`;
  const script = `apt-get download -qq ${debianPackage} && dpkg-deb -x ./*.deb . && rm ./*.deb`;
  return runStep(title, 'sh', ['-c', script], { cwd: prefix });
}

function fromConda({ binary, condaPackage, condaFolder = 'bin' }: Program): string | undefined {
  if (!condaPackage) return undefined;
  const prefix = join(CACHE, condaPackage.replace('=', '-'));
  if (!ensureInstalled(prefix, () => installWithConda(condaPackage, prefix))) return undefined;
  return [join(prefix, condaFolder, binary)].find(isExecutable);
}

function fromDebian(wanted: Program): string | undefined {
  const { binary, debianPackage, debianFolder = 'usr/bin' } = wanted;
  if (!debianPackage) return undefined;
  const prefix = join(CACHE, `debian-${debianPackage}`);
  if (!ensureInstalled(prefix, () => unpackFromDebian(debianPackage, prefix))) return undefined;
  return join(prefix, debianFolder, binary);
}

const found = new Map<ProgramName, string | undefined>();

export function findProgram(name: ProgramName): string | undefined {
  const wanted: Program = PROGRAMS[name];
  if (!found.has(name))
    found.set(
      name,
      installed(wanted, wanted.version) ??
        fromConda(wanted) ??
        fromDebian(wanted) ??
        installed(wanted, wanted.fallbackVersion),
    );
  return found.get(name);
}

export function program(name: ProgramName): string {
  const path = findProgram(name);
  if (!path)
    throw new Error(`${PROGRAMS[name].binary} (${name}) was not found. ${HOW_TO_GET_PROGRAMS}`);
  return path;
}

export const CONTROL_PLANE_PROGRAMS: ProgramName[] = [
  'etcd',
  'apiServer',
  'controllerManager',
  'kubectl',
];
