/** Reads a policy, and says where and why a bad one is bad. */
import yaml from 'js-yaml';
import * as v from 'valibot';
import { show } from '../../policy/fields';
import { type Policy, policySchema } from '../../policy/policy';
import { TOOL_DEFAULTS } from '../../sources/tools';
import { messageOf, UserError } from '../../util/errors';
import { readTextFile } from '../../util/files';

const MAX_POLICY_MIB = 1;

export const POLICY = policySchema(TOOL_DEFAULTS);

/** Gives a place such as `exempt.users[0]`. */
function placeOf(issue: v.BaseIssue<unknown>): string {
  const steps = [...(issue.path ?? [])];
  // The message about a malformed name quotes the name, so it is enough to say what holds it.
  if (issue.type === 'regex') steps.pop();
  const parts = steps.map(({ key }) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`));
  return parts.join('').replace(/^\./, '') || 'the policy';
}

export function policyFrom(document: unknown): Policy {
  const result = v.safeParse(POLICY, document ?? {}, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new UserError(`${placeOf(issue)}: ${issue.message}`);
}

function hintFor(reason: string, text: string): string {
  // YAML reads a bare word that starts with * as an alias.
  if (/alias/.test(reason)) return '; quote a pattern that starts with *';
  // Text that was copied from a web page has these, and they look like spaces.
  const line = text.split('\n').findIndex((one) => one.includes('\u00a0'));
  return line < 0 ? '' : `; line ${line + 1} has a non-breaking space, which is no space to YAML`;
}

function explainYamlError({ reason, mark }: yaml.YAMLException, text: string): string {
  const hint = hintFor(reason, text);
  if (!mark) return reason + hint;
  const line = text.split('\n')[mark.line]?.trim() ?? '';
  return `line ${mark.line + 1} (${show(line)}): ${reason}${hint}`;
}

function loadDocument(text: string): unknown {
  let documents: unknown[];
  try {
    documents = yaml.loadAll(text, null, { schema: yaml.CORE_SCHEMA });
  } catch (error) {
    throw new UserError(explainYamlError(error as yaml.YAMLException, text));
  }
  // A separator at the end of the file starts an empty document.
  const filled = documents.filter((document) => document !== null);
  if (filled.length > 1) throw new UserError('it has several YAML documents; a policy is one');
  return filled[0];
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
