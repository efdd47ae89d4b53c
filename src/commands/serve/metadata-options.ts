/** The server's flags for the labels and annotations of its own objects, with Kubernetes' rules. */
import { type Command, InvalidArgumentError } from 'commander';
import type { CommonMetadata } from '../../kube/common-metadata';
import { OWN_LABEL } from '../../model/names';

type Pairs = Record<string, string>;

export interface MetadataOptions {
  label?: Pairs;
  annotation?: Pairs;
}

/** A label's value, and the part of a key after its prefix. */
const NAME = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
const NAME_RULE = 'at most 63 letters, digits, "-", "_" or ".", with a letter or digit at each end';
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
const MAX_PREFIX = 253;
const OWN_PREFIX = 'release-guard.io/';
/** Kubernetes allows 256 KiB in all, but these travel with every barrier and stored decision. */
const MAX_ANNOTATIONS_KIB = 16;

function isKey(key: string): boolean {
  const slash = key.indexOf('/');
  if (!NAME.test(key.slice(slash + 1))) return false;
  if (slash < 0) return true;
  const prefix = key.slice(0, slash);
  return prefix.length <= MAX_PREFIX && prefix.split('.').every((part) => DNS_LABEL.test(part));
}

/** A key has no "=", so the first one ends it. */
function splitPair(text: string): [key: string, value: string] {
  const equals = text.indexOf('=');
  if (equals < 0) throw new InvalidArgumentError('It must be KEY=VALUE.');
  const key = text.slice(0, equals);
  if (!isKey(key)) {
    throw new InvalidArgumentError(
      `Its key must be ${NAME_RULE}, after an optional prefix such as example.com/.`,
    );
  }
  if (key.startsWith(OWN_PREFIX)) {
    throw new InvalidArgumentError(`The keys under ${OWN_PREFIX} are the guard's own.`);
  }
  return [key, text.slice(equals + 1)];
}

function label(text: string, earlier: Pairs | undefined): Pairs {
  const [key, value] = splitPair(text);
  if (value && !NAME.test(value)) throw new InvalidArgumentError(`Its value must be ${NAME_RULE}.`);
  if (key === OWN_LABEL) {
    throw new InvalidArgumentError(`The guard sets ${key} itself, and finds its objects by it.`);
  }
  return { ...earlier, [key]: value };
}

function annotation(text: string, earlier: Pairs | undefined): Pairs {
  const [key, value] = splitPair(text);
  const all = { ...earlier, [key]: value };
  if (Buffer.byteLength(Object.entries(all).flat().join('')) > MAX_ANNOTATIONS_KIB * 1024) {
    throw new InvalidArgumentError(`The annotations may take ${MAX_ANNOTATIONS_KIB} KiB in all.`);
  }
  return all;
}

export function withMetadataOptions(command: Command): Command {
  return command
    .option(
      '--label <key=value>',
      'a label for every object that the guard creates; may be repeated',
      label,
    )
    .option('--annotation <key=value>', 'likewise, an annotation', annotation);
}

export function commonMetadataOf(options: MetadataOptions): CommonMetadata {
  return { labels: options.label ?? {}, annotations: options.annotation ?? {} };
}
