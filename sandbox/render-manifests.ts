/** `npm run manifests`: renders the chart into the plain manifests. */
import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { run, succeeded } from './processes';
import { program } from './programs';

const HEADER = '# Rendered from deploy/chart by `npm run manifests`. Do not edit.\n';
const NAMESPACE =
  'apiVersion: v1\nkind: Namespace\nmetadata:\n  name: release-guard\n  labels:\n    pod-security.kubernetes.io/enforce: restricted\n';

async function main(): Promise<void> {
  const args = [
    'template',
    'release-guard',
    'deploy/chart',
    '--namespace',
    'release-guard',
    '--kube-version',
    '1.34.0',
  ];
  const { stdout } = await succeeded(run(program('helm3'), args, { env: { KUBECONFIG: devNull } }));
  const documents = stdout.split(/^---\n/m).filter(Boolean);
  const outlivesUninstall = (document: string): boolean =>
    document.includes('helm.sh/resource-policy: keep');
  writeFileSync(
    'deploy/base/manifests.yaml',
    HEADER + [NAMESPACE, ...documents.filter(outlivesUninstall)].join('---\n'),
  );
  writeFileSync(
    'deploy/guard/manifests.yaml',
    HEADER + documents.filter((document) => !outlivesUninstall(document)).join('---\n'),
  );
}

void main();
