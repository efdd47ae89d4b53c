/** `npm run manifests`: writes the table of rules, the chart's schema and the plain manifests. */
import { readFileSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { format, resolveConfig } from 'prettier';
import { chartPolicySchema } from './policy-schema';
import { run, succeeded } from './processes';
import { RULES_PAGE, withCurrentTable } from './rule-table';
import { program } from './programs';

const VALUES_SCHEMA = 'deploy/chart/values.schema.json';
const HEADER = '# Rendered from deploy/chart by `npm run manifests`. Do not edit.\n';
const NAMESPACE = `apiVersion: v1
kind: Namespace
metadata:
  name: release-guard
  labels:
    pod-security.kubernetes.io/enforce: restricted
`;

async function writeFormatted(path: string, text: string): Promise<void> {
  const style = await resolveConfig(path);
  writeFileSync(path, await format(text, { ...style, filepath: path }));
}

/** The rest of the file is written by hand, and stays as it is. */
async function writePolicySchema(): Promise<void> {
  const schema = JSON.parse(readFileSync(VALUES_SCHEMA, 'utf8')) as {
    properties: Record<string, unknown>;
  };
  schema.properties.policy = chartPolicySchema();
  await writeFormatted(VALUES_SCHEMA, JSON.stringify(schema));
}

async function renderChart(): Promise<string[]> {
  const args = [
    'template',
    'release-guard',
    'deploy/chart',
    '--namespace=release-guard',
    '--kube-version=1.34.0',
  ];
  const { stdout } = await succeeded(run(program('helm3'), args, { env: { KUBECONFIG: devNull } }));
  return stdout.split(/^---\n/m).filter(Boolean);
}

function outlivesUninstall(document: string): boolean {
  return document.includes('helm.sh/resource-policy: keep');
}

function writeManifests(path: string, documents: string[]): void {
  writeFileSync(path, HEADER + documents.join('---\n'));
}

async function main(): Promise<void> {
  await writeFormatted(RULES_PAGE, withCurrentTable(readFileSync(RULES_PAGE, 'utf8')));
  await writePolicySchema();
  const documents = await renderChart();
  const lasting = documents.filter(outlivesUninstall);
  const removable = documents.filter((document) => !outlivesUninstall(document));
  writeManifests('deploy/base/manifests.yaml', [NAMESPACE, ...lasting]);
  writeManifests('deploy/guard/manifests.yaml', removable);
}

void main();
