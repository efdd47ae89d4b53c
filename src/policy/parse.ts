import yaml from 'js-yaml';
import { messageOf, UserError } from '../util/errors';
import { readTextFile } from '../util/files';
import { isMapping, isNamespaceName } from '../model/objects';
import { matcher } from '../util/patterns';
import { didYouMean, nearest, truncate } from '../util/text';
import { parseDuration } from '../util/time';
import { DEFAULTS, MODES, type Policy } from './policy';

const MAX_POLICY_MIB = 1;

function fail(key: string, cause: string): never {
  throw new UserError(`${key}: ${cause}`);
}

function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(truncate(value, 80));
  if (Array.isArray(value)) return 'a list';
  return isMapping(value) ? 'a mapping' : String(value);
}

/** Fills in the defaults. A key with no value counts as absent. */
function section<Keys extends string>(
  value: unknown,
  defaults: Record<Keys, unknown>,
  key?: string,
): Record<Keys, unknown> {
  if (!isMapping(value))
    fail(key ?? 'the policy', `must be a mapping of keys to values, not ${show(value)}`);
  const known = Object.keys(defaults);
  const unknown = Object.keys(value).find((name) => !known.includes(name));
  if (unknown !== undefined)
    fail(
      key ? `${key}.${unknown}` : unknown,
      `unknown key. Did you mean "${nearest(unknown, known)}"?`,
    );
  return {
    ...defaults,
    ...Object.fromEntries(Object.entries(value).filter(([, given]) => given !== null)),
  };
}

function choice<Choice extends string>(
  key: string,
  value: unknown,
  choices: readonly Choice[],
): Choice {
  const word = typeof value === 'string' ? value.trim().toLowerCase() : '';
  return (
    choices.find((known) => known === word) ??
    fail(
      key,
      `must be one of ${choices.join(', ')}, not ${show(value)}.${word && didYouMean(word, choices)}`,
    )
  );
}

function list(key: string, value: unknown): string[] {
  if (!Array.isArray(value)) fail(key, `must be a list, such as [a, b], not ${show(value)}`);
  return value.map((item: unknown, index) => {
    const text = typeof item === 'string' || typeof item === 'number' ? String(item).trim() : '';
    return text || fail(`${key}[${index}]`, `must be a name, not ${show(item)}`);
  });
}

function exactNames(key: string, value: unknown): string[] {
  const names = list(key, value);
  const pattern = names.find((name) => name.includes('*'));
  return pattern === undefined
    ? names
    : fail(key, `takes exact names, and ${show(pattern)} is a pattern`);
}

function namespaceName(key: string, text: string): string {
  const name = text.trim().toLowerCase();
  return isNamespaceName(name)
    ? name
    : fail(key, `${show(text)} is not the exact name of a namespace`);
}

function labelValues(key: string, value: unknown): string[] {
  const values = list(key, value).map((text) => text.toLowerCase());
  const invalid = values.find((text) => !/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/.test(text));
  if (invalid !== undefined) fail(key, `${show(invalid)} is not a label value`);
  return values.length ? values : fail(key, 'must not be empty, or the guard would see no release');
}

function namespaceModes(value: unknown): Policy['namespaceModes'] {
  if (!isMapping(value))
    fail('namespaceModes', `must map namespaces to modes, not be ${show(value)}`);
  return new Map(
    Object.entries(value).map(([name, mode]) => [
      namespaceName('namespaceModes', name),
      choice(`namespaceModes.${name}`, mode, MODES),
    ]),
  );
}

function duration(key: string, value: unknown): number {
  return (
    (typeof value === 'string' ? parseDuration(value) : undefined) ??
    fail(key, `must be a duration such as 30m or 2h, not ${show(value)}`)
  );
}

export function policyFrom(document: unknown): Policy {
  const given = section(document ?? {}, DEFAULTS);
  const exempt = section(given.exempt, DEFAULTS.exempt, 'exempt');
  return {
    mode: choice('mode', given.mode, MODES),
    namespaceModes: namespaceModes(given.namespaceModes),
    exempt: {
      users: exactNames('exempt.users', exempt.users),
      groups: exactNames('exempt.groups', exempt.groups),
      namespaces: list('exempt.namespaces', exempt.namespaces).map((name) =>
        namespaceName('exempt.namespaces', name),
      ),
    },
    refusal: choice('refusal', given.refusal, ['skip', 'fail']),
    directDeletes: choice('directDeletes', given.directDeletes, ['warn', 'allow', 'deny']),
    finalizerRemoval: choice('finalizerRemoval', given.finalizerRemoval, [
      'deny',
      'restore',
      'allow',
    ]),
    transfers: choice('transfers', given.transfers, ['allow', 'deny']),
    restoreKeys: matcher(list('restoreKeys', given.restoreKeys)),
    neverRestore: matcher(list('neverRestore', given.neverRestore)),
    staleAfter: duration('staleAfter', given.staleAfter),
    trustedNamespaces: matcher(list('trustedNamespaces', given.trustedNamespaces)),
    recordOwners: labelValues('recordOwners', given.recordOwners),
    gitOpsUsers: matcher(list('gitOpsUsers', given.gitOpsUsers)),
  };
}

function loadDocument(text: string): unknown {
  let documents: unknown[];
  try {
    documents = yaml
      .loadAll(text, null, { schema: yaml.CORE_SCHEMA })
      .filter((document) => document !== null);
  } catch (error) {
    const { reason, mark } = error as yaml.YAMLException;
    const line = text.split('\n')[mark?.line ?? -1]?.trim() ?? '';
    const hint = /alias/.test(reason) ? '; quote a pattern that starts with *' : '';
    throw new UserError(`${mark ? `line ${mark.line + 1} (${show(line)}): ` : ''}${reason}${hint}`);
  }
  if (documents.length > 1) throw new UserError('it has several YAML documents; a policy is one');
  return documents[0];
}

/** `source` names the policy in errors. */
export function parsePolicy(text: string, source: string): Policy {
  try {
    return policyFrom(loadDocument(text));
  } catch (error) {
    throw new UserError(`bad policy in ${source}: ${messageOf(error)}`);
  }
}

/** With no file, the defaults. */
export async function loadPolicy(
  path: string | undefined,
): Promise<{ policy: Policy; text: string }> {
  const text = path === undefined ? '' : await readTextFile(path, MAX_POLICY_MIB);
  return { policy: parsePolicy(text, path ?? 'the defaults'), text };
}
