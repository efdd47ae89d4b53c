/**
 * A real OpenTofu with its real providers, in a folder of its own. The providers come from
 * filesystem mirrors and no other source is allowed, so it never asks a registry.
 */
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ControlPlane, User } from './control-plane';
import { type Run, run, succeeded } from './processes';
import { program } from './programs';

/** The host name must be spelled out, because OpenTofu's default differs from the mirror's. */
const REGISTRY = 'registry.terraform.io';

/** Each build's name in a configuration. */
const PROVIDERS = {
  helmProvider: 'helm',
  oldHelmProvider: 'helm',
  kubernetesProvider: 'kubernetes',
} as const;

export type Provider = keyof typeof PROVIDERS;

/** A mirror is the folder that holds the registry's host name. */
function mirrorOf(provider: Provider): string {
  const binary = program(provider);
  return binary.slice(0, binary.lastIndexOf(`/${REGISTRY}/`));
}

export class Tofu {
  private readonly directory: string;

  constructor(private readonly controlPlane: ControlPlane) {
    this.directory = mkdtempSync(controlPlane.path('tofu-'));
  }

  /** Calling it again with another build of the provider is an upgrade, and keeps the state. */
  async init(provider: Provider): Promise<this> {
    const name = PROVIDERS[provider];
    const mirror = `filesystem_mirror {\n path = ${JSON.stringify(mirrorOf(provider))}\n }`;
    this.write('tofurc', `provider_installation {\n ${mirror}\n}\n`);
    const required = { [name]: { source: `${REGISTRY}/hashicorp/${name}` } };
    this.write('provider.tf.json', JSON.stringify({ terraform: { required_providers: required } }));
    await succeeded(this.run(['init', '-upgrade']));
    return this;
  }

  /** `configuration` is in OpenTofu's JSON syntax, and replaces the last one. */
  apply(configuration: object, user?: User): Run {
    this.write('main.tf.json', JSON.stringify(configuration));
    return this.run(['apply', '-auto-approve'], user);
  }

  destroy(user?: User): Run {
    return this.run(['destroy', '-auto-approve'], user);
  }

  private write(name: string, content: string): void {
    writeFileSync(join(this.directory, name), content);
  }

  private run(args: string[], user?: User): Run {
    const env = {
      ...this.controlPlane.environment(user),
      // The providers ignore KUBECONFIG.
      KUBE_CONFIG_PATH: this.controlPlane.kubeconfig(user),
      TF_CLI_CONFIG_FILE: join(this.directory, 'tofurc'),
      CHECKPOINT_DISABLE: '1',
    };
    return run(program('tofu'), [...args, '-input=false', '-no-color'], {
      env,
      cwd: this.directory,
    });
  }
}
