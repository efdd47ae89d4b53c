/**
 * Reads a document's objects whole, as Helm would send them. Everything else in this folder reads
 * identities alone, and so can be looser about values.
 */
import yaml from 'js-yaml';
import { isMapping, type KubeObject } from '../../../model/objects';
import {
  MAX_ALIAS_STEPS,
  MAX_NESTING,
  MAX_PARSED_DOCUMENT_MIB,
  overLimit,
  UnreadableError,
} from '../../../sources/helm/format/limits';
import {
  firstDocumentIn,
  IDENTITY_OPTIONS,
  whyUnparsed,
} from '../../../sources/helm/format/manifest-parse';
import { MIB } from '../../../util/memory';

export type Body = KubeObject & { apiVersion: string; kind: string } & Record<string, unknown>;

/**
 * The scalars of YAML 1.1 as Helm's Go reader takes them: `yes` is true, `0644` is octal, `1_000`
 * is a number, and neither a date nor `1:30` is anything but text.
 */
const TRUE = /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/;
const FALSE = /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
/** Go reads a larger integer as a float. */
const INTEGER_LIMIT = 2n ** 64n;

function withoutUnderscores(text: string): string {
  return /^[-+\d]/.test(text) ? text.replaceAll('_', '') : text;
}

function booleanOf(text: string): boolean | undefined {
  if (TRUE.test(text)) return true;
  return FALSE.test(text) ? false : undefined;
}

/** It is a bigint if a number would round it. */
function integerOf(text: string): number | bigint | undefined {
  const [, sign, digits] = INTEGER.exec(withoutUnderscores(text)) ?? [];
  if (!digits) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  if (size >= INTEGER_LIMIT) return undefined;
  const value = sign === '-' ? -size : size;
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}

function floatOf(text: string): number | undefined {
  const plain = withoutUnderscores(text);
  return FLOAT.test(plain) && Number.isFinite(Number(plain)) ? Number(plain) : undefined;
}

function scalarType(tag: string, valueOf: (text: string) => unknown): yaml.Type {
  return new yaml.Type(`tag:yaml.org,2002:${tag}`, {
    kind: 'scalar',
    resolve: (text: string | null) => valueOf(text ?? '') !== undefined,
    construct: (text: string | null) => valueOf(text ?? ''),
  });
}

/** In the order in which a bare word is tried. */
const GO_SCALARS = [
  scalarType('bool', booleanOf),
  scalarType('int', integerOf),
  scalarType('float', floatOf),
];

const GO_BINARY = scalarType('binary', (text) => Buffer.from(text, 'base64').toString());

/** Each `<<` becomes a key of its own, since a mapping may have several and their order counts. */
const MERGE_PREFIX = '\0merge ';
/** Each of them costs a parse of the document. */
const MAX_QUOTE_ESCAPES = 200;
/** A schema's bounds are floats to the API server too, so rounding them changes nothing. */
const FLOAT_FIELDS = ['minimum', 'maximum'];

function loadOptions(): yaml.LoadOptions {
  let merges = 0;
  const merge = new yaml.Type('!merge', {
    kind: 'scalar',
    resolve: (text) => text === '<<',
    construct: () => `${MERGE_PREFIX}${merges++}`,
  });
  const additions = { implicit: [...GO_SCALARS, merge], explicit: [GO_BINARY] };
  return { ...IDENTITY_OPTIONS, schema: IDENTITY_OPTIONS.schema.extend(additions) };
}

/** Go knows the escape \' and YAML does not. Only the parser can tell where it is an escape. */
function load(document: string): unknown {
  let text = firstDocumentIn(document.replace(/\r\n?|\x85/g, '\n').replace(/^\ufeff/gm, ''));
  for (let mended = 0; ; mended++) {
    try {
      return yaml.load(text, loadOptions());
    } catch (error) {
      const position = (error as Partial<yaml.YAMLException>).mark?.position ?? 0;
      const isQuoteEscape = text.startsWith("\\'", position - 1);
      if (!isQuoteEscape || mended >= MAX_QUOTE_ESCAPES) throw whyUnparsed(error);
      text = text.slice(0, position - 1) + text.slice(position);
    }
  }
}

function plainScalar(value: unknown, key: string): unknown {
  if (typeof value === 'string' && value.startsWith(MERGE_PREFIX)) return '<<';
  if (typeof value !== 'bigint') return value;
  if (FLOAT_FIELDS.includes(key)) return Number(value);
  throw overLimit('has an integer too large to copy exactly');
}

/** Spells out aliases and merges, and counts its steps so that they cannot make it endless. */
class Expander {
  private steps = 0;

  expand(node: unknown, key: string, depth: number): unknown {
    this.steps += 1;
    if (this.steps > MAX_ALIAS_STEPS || depth > MAX_NESTING) {
      throw overLimit('has aliases that expand too far');
    }
    if (Array.isArray(node)) return node.map((item) => this.expand(item, key, depth + 1));
    return isMapping(node) ? this.mapping(node, depth) : plainScalar(node, key);
  }

  /** The later of a key and a merge wins, and the earlier of the mappings in one merge. */
  private mapping(node: Record<string, unknown>, depth: number): Record<string, unknown> {
    // JavaScript forgets where a key of digits stood. Most keys follow a merge, so it goes last.
    const isDigits = (key: string): number => Number(/^\d+$/.test(key));
    const keys = Object.keys(node).sort((left, right) => isDigits(left) - isDigits(right));
    const entries = keys.flatMap((key): [string, unknown][] => {
      const value = this.expand(node[key], key, depth + 1);
      if (!key.startsWith(MERGE_PREFIX)) return [[key, value]];
      const sources = [value].flat().filter(isMapping).reverse();
      return sources.flatMap((source) => Object.entries(source));
    });
    return Object.fromEntries(entries);
  }
}

function textOr(value: unknown, fallback: string): string {
  return typeof value === 'string' && value ? value : fallback;
}

/** An object, or the items of a list. An item without a type takes it from `list`. */
function objectsIn(node: unknown, list: { apiVersion: string; kind: string }): Body[] {
  if (!isMapping(node)) return [];
  const apiVersion = textOr(node.apiVersion, list.apiVersion);
  const kind = textOr(node.kind, list.kind.replace(/List$/, ''));
  if (Array.isArray(node.items)) {
    return node.items.flatMap((item) => objectsIn(item, { apiVersion, kind }));
  }
  return isMapping(node.metadata) ? [{ ...node, apiVersion, kind, metadata: node.metadata }] : [];
}

/** It throws an {@link UnreadableError}, whose message never quotes the document. */
export function parseBodies(document: string): Body[] {
  if (document.length > MAX_PARSED_DOCUMENT_MIB * MIB) {
    throw new UnreadableError('over-limit', `is larger than ${MAX_PARSED_DOCUMENT_MIB} MiB`);
  }
  const expanded = new Expander().expand(load(document), '', 0);
  return objectsIn(expanded, { apiVersion: '', kind: '' });
}
