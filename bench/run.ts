/**
 * `npm run bench [-- suite...]` prints a Markdown table. A missed target is a result; a wrong
 * answer is an error.
 */
import { cpus } from 'node:os';
import { ControlPlane } from '../sandbox/control-plane';
import { exitOnSignals } from '../sandbox/processes';
import { direct } from './direct';
import { storeReleases } from './fixtures';
import { gitOps } from './gitops';
import { loading, scale } from './loading';
import { scanning } from './scanning';
import { throughApi } from './through-api';

/** In this order, because `direct` adds records. */
const ON_A_THOUSAND_RELEASES = { loading, scanning, direct };
const ON_THEIR_OWN = { api: throughApi, scale, gitops: gitOps };

async function main(chosen: string[]): Promise<void> {
  exitOnSignals();
  const known = Object.keys({ ...ON_A_THOUSAND_RELEASES, ...ON_THEIR_OWN });
  if (chosen.some((name) => !known.includes(name)))
    throw new Error(`the suites are ${known.join(', ')}`);
  const wanted = <Suite>(suites: Record<string, Suite>): Suite[] =>
    Object.entries(suites)
      .filter(([name]) => !chosen.length || chosen.includes(name))
      .map(([, suite]) => suite);

  console.log(
    `${cpus().length} cores (${cpus()[0]?.model}), Node ${process.version}\n\n` +
      `| work | result | target | | figures |\n|---|---|---|---|---|`,
  );
  if (wanted(ON_A_THOUSAND_RELEASES).length) {
    const controlPlane = await ControlPlane.start({
      auditRules: [{ level: 'Metadata', users: ['bob'] }],
    });
    await storeReleases(controlPlane, 1000, 10);
    for (const suite of wanted(ON_A_THOUSAND_RELEASES)) await suite(controlPlane);
    await controlPlane.stop();
  }
  for (const suite of wanted(ON_THEIR_OWN)) await suite();
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exit(1);
});
