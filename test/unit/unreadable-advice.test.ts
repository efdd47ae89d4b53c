import { releaseFindings } from '../../src/sources/helm/model/findings';
import { unreadable } from '../../src/sources/helm/format/content';
import { readHeader } from '../../src/sources/helm/format/record';
import { knowledgeOf, NOW } from '../support/judge';
import { holding } from '../support/situations';

// Deleting a record that Helm can still read would lose a working release.
test.each([
  ['corrupt', 'kubectl delete secret/sh.helm.release.v1.a.v1 -n prod'],
  ['incomplete', 'kubectl delete secret/sh.helm.release.v1.a.v1 -n prod'],
  ['odd-yaml', 'helm upgrade a CHART -n prod'],
  ['over-limit', 'helm upgrade a CHART -n prod'],
  ['no-room', 'helm list --all -n prod'],
])('the fix for a record that is %s is %s', async (code, command) => {
  const { releases } = await knowledgeOf([]);
  const header = readHeader('secrets', holding('a').metadata);
  releases.put(header, unreadable({ code, message: 'the cause' }, 'prod'), NOW);
  const [finding, ...others] = await releaseFindings(releases, NOW);
  expect([finding.type, others]).toEqual(['unreadable', []]);
  expect(finding.fix.split('  # ')[0]).toBe(command);
});
