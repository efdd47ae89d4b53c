/** The files that configure the node's programs. None lets them change the machine. */
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type ControlPlane, SERVICE_RANGE } from '../control-plane';
import { program } from '../programs';

export const NODE_NAME = 'node';
export const BRIDGE = 'pods';
export const NODE_ADDRESS = '10.1.0.1';
const POD_RANGE = '10.1.0.0/24';
/** It has `sh`, `cat` and `sleep`. By default it sleeps, as the first container of a Pod must. */
export const SHELL_IMAGE = 'localhost/shell:1';

/** The guard tells the control plane by its names, so each program bears its usual one. */
function kubeconfigAs(plane: ControlPlane, name: string, ...groups: string[]): object {
  const config = JSON.parse(readFileSync(plane.kubeconfig(), 'utf8')) as object;
  const token = plane.tokens.get('admin');
  const user = { token, as: name, 'as-groups': [...groups, 'system:masters'] };
  return { ...config, users: [{ name: 'admin', user }] };
}

function containerd(folder: string): string {
  return `version = 2
# This plugin would write to /opt.
disabled_plugins = ["io.containerd.internal.v1.opt"]

[grpc]
address = "${folder}/containerd.sock"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${SHELL_IMAGE}"
# AppArmor profiles belong to the whole machine.
disable_apparmor = true
# A lower score than its own would take a capability that a container may lack.
restrict_oom_score_adj = true

[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "${dirname(program('hostLocal'))}"
conf_dir = "${folder}/cni"
`;
}

function network(): object {
  const ipam = { type: 'host-local', subnet: POD_RANGE, routes: [{ dst: SERVICE_RANGE }] };
  const bridge = { type: 'bridge', bridge: BRIDGE, isGateway: true, hairpinMode: true, ipam };
  return { cniVersion: '1.0.0', name: BRIDGE, plugins: [bridge] };
}

function kubelet(folder: string): object {
  const limits = readFileSync('/proc/self/limits', 'utf8');
  return {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: `unix://${folder}/containerd.sock`,
    volumePluginDir: join(folder, 'volume-plugins'),
    // For `kubectl logs`. Nothing outside this network namespace can reach the port.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: 'AlwaysAllow' },
    // There is no DNS.
    resolvConf: '',
    failSwapOn: false,
    // It may ask for no more than this process has.
    oomScoreAdj: 0,
    maxOpenFiles: Number(/^Max open files +\d+ +(\d+)/m.exec(limits)?.[1]),
    // How full the machine is must not cost a Pod or an image.
    evictionHard: { 'memory.available': '0%' },
    imageGCHighThresholdPercent: 100,
  };
}

function kubeProxy(): object {
  return {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: 'kube-proxy.kubeconfig' },
    hostnameOverride: NODE_NAME,
    clusterCIDR: POD_RANGE,
    oomScoreAdj: 0,
    // With zeros it leaves connection tracking as the machine has it.
    conntrack: { maxPerCore: 0, min: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
  };
}

/** By file name. */
export function nodeFiles(plane: ControlPlane, folder: string): Record<string, string> {
  const inJson = {
    'cni/pods.conflist': network(),
    'kubelet.json': kubelet(folder),
    'kube-proxy.json': kubeProxy(),
    'kubelet.kubeconfig': kubeconfigAs(plane, `system:node:${NODE_NAME}`, 'system:nodes'),
    'kube-proxy.kubeconfig': kubeconfigAs(plane, 'system:kube-proxy'),
    'kube-scheduler.kubeconfig': kubeconfigAs(plane, 'system:kube-scheduler'),
  };
  const texts = Object.entries(inJson).map(([name, data]) => [name, JSON.stringify(data)] as const);
  return { ...Object.fromEntries(texts), 'containerd.toml': containerd(folder) };
}
