import { decodeText } from '../../src/util/text';
import { contentOf } from '../../src/sources/helm/format/content';
import { readRendered } from '../../src/commands/plan/rendered';
import { configMap, hook, manifestOf } from '../support/objects';

const OBJECTS = manifestOf([configMap('a'), configMap('b', {}, { text: 'NOTES:\nMANIFEST:\n' })]);
const HOOKS = manifestOf([hook('h', 'pre-upgrade, Test')]);
const NOTES = 'NOTES:\nThanks! Try:\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: example}\n';
const windows = (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`;

test.each([
  ['as helm template prints it', OBJECTS + HOOKS],
  ['with no first separator', (OBJECTS + HOOKS).slice(4)],
  ['with CRLF and a BOM', windows(OBJECTS + HOOKS)],
  ['as UTF-16', Buffer.from(windows(OBJECTS + HOOKS), 'utf16le')],
  [
    'after warnings',
    `WARNING: this chart is deprecated: really\nPulled: example/app:1\n${OBJECTS}${HOOKS}`,
  ],
  [
    'from a dry run',
    `Release "a" has been upgraded. Happy Helming!\nNAME: a\nUSER-SUPPLIED VALUES:\nkind: x\n\nHOOKS:\n${HOOKS}MANIFEST:\n${OBJECTS}\n${NOTES}`,
  ],
  [
    'with --include-crds',
    `---\n# Source: app/charts/db/crds/x.yaml\napiVersion: v1\nkind: X\nmetadata: {name: x}\n${OBJECTS}${HOOKS}`,
  ],
])('a manifest %s reads the same', async (_name, saved) => {
  const { objects, hooks } = await contentOf(
    readRendered(decodeText(Buffer.from(saved)), 'm.yaml'),
    'prod',
  );
  expect([
    objects.map(({ name }) => name),
    hooks.map(({ name, events }) => [name, events]),
  ]).toEqual([['a', 'b'], [['h', ['pre-upgrade', 'test']]]]);
});

test('UTF-16 with no byte order mark is named as the cause', () => {
  expect(() => decodeText(Buffer.from(OBJECTS, 'utf16le'))).toThrow('Save it as UTF-8');
});

test.each([
  ['', 'm.yaml holds no object'],
  ['Error: template: app/templates/a.yaml failed\n', 'the document that starts at line 1 is not'],
  [
    `${manifestOf([configMap('a')])}---\nkind: Secret\npassword: hunter2\n`,
    'the document that starts at line 9 is not an object with an apiVersion, a kind and a name',
  ],
  ['a: [hunter2\n', 'is not valid YAML'],
])('%j is an error rather than a plan to delete everything', (text, message) => {
  expect(() => readRendered(text, 'm.yaml')).toThrow(message);
  expect(() => readRendered(text, 'm.yaml')).not.toThrow('hunter2');
});
