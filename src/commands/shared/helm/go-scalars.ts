/**
 * The scalars of YAML 1.1 as Helm's Go reader takes them: `yes` is true, `0644` is octal, `1_000`
 * is a number, and neither a date nor `1:30` is anything but text.
 */
import yaml from 'js-yaml';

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
export const GO_SCALARS = [
  scalarType('bool', booleanOf),
  scalarType('int', integerOf),
  scalarType('float', floatOf),
];

export const GO_BINARY = scalarType('binary', (text) => Buffer.from(text, 'base64').toString());
