/** Reads what a version offers out of its help, its metrics and its rendered chart. */
import yaml from 'js-yaml';

const unique = (items) => [...new Set(items)].sort();

/** The entries under a heading of `--help`, each unwrapped and split into term and description. */
function helpEntries(help, heading) {
  const section = help.split('\n\n').find((text) => text.startsWith(`${heading}:\n`)) ?? '';
  const entries = section.split(/\n {2}(?=\S)/).slice(1);
  return entries.map((entry) => {
    const [term, ...description] = entry.trim().split(/\s{2,}/);
    return { term, description: description.join(' ') };
  });
}

export const commandsIn = (help) =>
  helpEntries(help, 'Commands').map(({ term }) => term.split(' ')[0]);

function describeFlag({ term, description }) {
  const choices = /choices: ((?:"[^"]+"(?:, )?)+)/.exec(description)?.[1];
  return {
    long: /--[\w-]+/.exec(term)[0],
    short: /^-\w/.exec(term)?.[0],
    takesValue: term.includes('<'),
    choices: choices?.match(/[\w-]+/g),
    // A default of several words describes behaviour, and is not a value.
    default: /default: "?([\w-]+)"?[,)]/.exec(description)?.[1],
    env: /env: (\w+)/.exec(description)?.[1],
  };
}

export const flagsIn = (help) => helpEntries(help, 'Options').map(describeFlag);

/** Each of the guard's own series with the names of its labels, as `name{label,label}`. */
export function seriesIn(metrics) {
  const samples = metrics.split('\n').filter((line) => line.startsWith('release_guard_'));
  const series = samples.map((sample) => {
    const [name] = /^\w+/.exec(sample);
    const labels = sample.match(/\w+(?==")/g) ?? [];
    return { name, labels: unique(labels) };
  });
  return [...new Map(series.map((one) => [one.name, one])).values()];
}

export const objectsIn = (manifest) => yaml.loadAll(manifest).filter(Boolean);

export const nameOf = ({ kind, metadata }) => `${kind}/${metadata.name}`;

function leaves(value, path) {
  if (Array.isArray(value)) return value.flatMap((item) => leaves(item, `${path}[]`));
  if (typeof value !== 'object' || value === null) return [`${path} = ${JSON.stringify(value)}`];
  return Object.entries(value).flatMap(([key, inner]) => {
    // The policy is a file inside a ConfigMap, and its layout does not matter.
    const content = key === 'policy.yaml' ? yaml.load(inner) : inner;
    return leaves(content, `${path}.${key}`);
  });
}

/** Every setting in a rendered chart, as `Kind/name.path = value`, without places in lists. */
export const settingsIn = (manifest) =>
  unique(objectsIn(manifest).flatMap((object) => leaves(object, nameOf(object))));
