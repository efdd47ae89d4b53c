/**
 * A control plane with one real node: a kubelet, containerd and kube-proxy. It starts only in a
 * network namespace that has nothing but loopback, so no packet can leave.
 */
import type { ChildProcess } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { API_SERVICE_ADDRESS, ControlPlane, SERVICE_RANGE } from '../control-plane';
import { requireLoopbackOnly } from '../loopback-only';
import { end, hasEnded, launch, type Run, run, succeeded, until } from '../processes';
import { program, type ProgramName } from '../programs';
import { CONTROLLERS, createCgroups, removeCgroup, whyNoCgroups } from './cgroups';
import { BRIDGE, NODE_ADDRESS, NODE_NAME, nodeFiles } from './settings';

export const NODE_PROGRAMS: ProgramName[] = [
  'kubelet',
  'kubeProxy',
  'scheduler',
  'containerd',
  'runc',
  'hostLocal',
  'iptables',
];

/** Undefined if this machine lets a node run. */
export function whyNoNode(): string | undefined {
  if (process.platform !== 'linux') return 'it needs Linux';
  return process.getuid?.() === 0 ? whyNoCgroups() : 'it needs root';
}

/** There is no default route. The Services need one of their own, or no packet would set out. */
async function createNetwork(): Promise<void> {
  const commands = [
    // A bridge would otherwise take the address of a Pod's link, and lose it with that Pod.
    `link add ${BRIDGE} address 02:00:00:00:01:01 type bridge`,
    `address add ${NODE_ADDRESS}/24 dev ${BRIDGE}`,
    `link set ${BRIDGE} up`,
    `route add ${SERVICE_RANGE} dev ${BRIDGE}`,
  ];
  await succeeded(run('ip', ['-batch', '-'], { input: commands.join('\n') }));
  // Both belong to this network namespace.
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
  writeFileSync('/proc/sys/net/bridge/bridge-nf-call-iptables', '1');
}

/** When its process 1 ends, the kernel ends every program and Pod of the node. */
function launchInit(folder: string, cgroups: string[]): ChildProcess {
  const joinCgroups = 'for group in $CGROUPS; do echo $$ >"$group/cgroup.procs"; done; exec "$@"';
  const namespaces = ['--mount-proc', '--pid', '--uts', '--ipc', '--cgroup', '--kill-child'];
  const command = ['unshare', ...namespaces, 'sh', resolve('sandbox/node/init.sh')];
  const folders = NODE_PROGRAMS.map((name) => dirname(program(name)));
  const env = {
    PATH: [...folders, process.env.PATH].join(':'),
    CGROUPS: cgroups.join(' '),
    CONTROLLERS: CONTROLLERS.join(' '),
    NODE_NAME,
    NODE_ADDRESS,
  };
  return launch('sh', ['-ec', joinCgroups, 'sh', ...command], {
    cwd: folder,
    env,
    stdio: ['ignore', 'ignore', 'inherit'],
  });
}

export class Node {
  private readonly folder: string;
  private readonly cgroups = createCgroups();
  private readonly init: ChildProcess;

  private constructor(readonly plane: ControlPlane) {
    this.folder = plane.path('node');
    mkdirSync(join(this.folder, 'cni'), { recursive: true });
    for (const [name, text] of Object.entries(nodeFiles(plane, this.folder))) {
      writeFileSync(join(this.folder, name), text);
    }
    this.init = launchInit(this.folder, this.cgroups);
  }

  static async start(): Promise<Node> {
    requireLoopbackOnly('a kubelet');
    await createNetwork();
    const plane = await ControlPlane.start({
      apiServerFlags: () => [
        '--bind-address=0.0.0.0',
        `--advertise-address=${NODE_ADDRESS}`,
        '--endpoint-reconciler-type=lease',
        '--kubelet-preferred-address-types=InternalIP',
      ],
    });
    const node = new Node(plane);
    try {
      await until('the node', () => node.isReady(), 90_000);
    } catch (error) {
      const logs = ['kubelet', 'kube-proxy'].map((name) => node.read(`${name}.log`).slice(-2000));
      await node.stop();
      throw new Error([(error as Error).message, ...logs].join('\n'), { cause: error });
    }
    return node;
  }

  /** containerd's own client. */
  ctr(...args: string[]): Run {
    const flags = ['--address', join(this.folder, 'containerd.sock'), '--namespace', 'k8s.io'];
    return run(join(dirname(program('containerd')), 'ctr'), [...flags, ...args]);
  }

  async stop(): Promise<void> {
    await end(this.init);
    await until("the node's processes to end", () => this.cgroups.every(removeCgroup));
    await this.plane.stop();
  }

  private read(file: string): string {
    return readFileSync(join(this.folder, file), { encoding: 'utf8', flag: 'a+' });
  }

  private async isReady(): Promise<boolean> {
    if (hasEnded(this.init)) throw new Error('the node has ended');
    const { plane } = this;
    const wait = ['wait', '--for=condition=Ready', `node/${NODE_NAME}`, '--timeout=1s'];
    if ((await plane.kubectl(wait)).code !== 0) return false;
    const throughService = [`--server=https://${API_SERVICE_ADDRESS}`, '--request-timeout=1s'];
    return (await plane.kubectl([...throughService, 'get', '--raw=/readyz'])).code === 0;
  }
}
