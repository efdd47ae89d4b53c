/** Memory with every limit of docs/limits.md reached at once, under the chart's memory limit. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Agent } from 'node:https';
import { connect, type TLSSocket } from 'node:tls';
import { ControlPlane } from '../sandbox/control-plane';
import { exchange } from '../sandbox/http';
import { until } from '../sandbox/processes';
import { MAX_OPEN_CONNECTIONS } from '../src/server/http/handshakes';
import { MAX_PAGES, pageName, writeNote } from '../src/sources/notes';
import { MIB } from '../src/util/memory';
import { mapParallel } from '../src/util/parallel';
import { reviewOf, storeRecord } from './fixtures';
import { check, report } from './results';
import { type Server, startGuard } from './servers';

const LIMIT_MIB = 512;
/** What Node allows its heap in a container of that size. */
const NODE_FLAGS = [`--max-old-space-size=${LIMIT_MIB / 2}`];
const NAMESPACES = ['full-0', 'full-1', 'full-2'];
const SENDERS = 50;
/** A sender may open a new connection before the guard has seen its old one close. */
const IDLE_CONNECTIONS = MAX_OPEN_CONNECTIONS - 2 * SENDERS;

const range = (length: number): number[] => Array.from({ length }, (_, index) => index);

function listing(prefix: string, objects: number): string {
  const documentOf = (index: number): string =>
    `---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${prefix}-component-${index}\n`;
  return range(objects).map(documentOf).join('');
}

/** Each of the namespaces lists the 200,000 objects that one may. */
async function fillLedger(plane: ControlPlane): Promise<void> {
  for (const namespace of NAMESPACES) {
    for (const index of range(10)) {
      const name = `app-${index}`;
      await storeRecord(plane, namespace, name, 1, 'deployed', listing(name, 20_000));
    }
  }
}

async function fillNotes(plane: ControlPlane): Promise<void> {
  await mapParallel(range(MAX_PAGES), 4, (page) => {
    const notes = range(1000).map((index) => {
      const object = { group: '', kind: 'ConfigMap', namespace: 'full-0', name: `note-${index}` };
      const uid = randomUUID();
      return [uid, writeNote({ kind: 'surrender', uid, object, owner: 'a/b', at: Date.now() })];
    });
    return plane.must('POST', '/api/v1/namespaces/release-guard/configmaps', {
      metadata: { name: pageName(page), labels: { owner: 'release-guard' } },
      data: Object.fromEntries(notes) as object,
    });
  });
}

/** Records that are just within the limits, each of the shape that costs the most. */
async function storeCostlyRecords(plane: ControlPlane, round: number): Promise<void> {
  const store = (name: string, manifest: string, chart?: string): Promise<void> =>
    storeRecord(plane, 'default', `${name}-${round}`, 1, 'deployed', manifest, { chart });
  const wideText = `#\u20ac${' '.repeat(31 * MIB)}`;
  await store('inflated', wideText, ' '.repeat(32 * MIB));
  await store('text', wideText);
  await store('parsed', `---\n{a: [${'{},'.repeat(1.3 * MIB)}]}\n`.repeat(4));
}

class Load {
  readonly statuses = new Map<number, number>();
  private readonly agent = new Agent({ keepAlive: true, maxSockets: SENDERS });
  private readonly idle: TLSSocket[] = [];

  constructor(
    private readonly plane: ControlPlane,
    private readonly guard: Server,
  ) {}

  /** The status is 0 if the guard closed the connection, as it does on a request that is slow. */
  async post(route: string, body: string): Promise<number> {
    const options = { method: 'POST', agent: this.agent, ca: this.plane.authority.cert };
    const sending = exchange(this.guard.url + route, options, body);
    const { status } = await sending.catch(() => ({ status: 0 }));
    this.statuses.set(status, (this.statuses.get(status) ?? 0) + 1);
    return status;
  }

  /** Each makes one request, so that it is kept alive as the API server's would be. */
  async openConnections(): Promise<void> {
    const port = Number(new URL(this.guard.url).port);
    await mapParallel(range(IDLE_CONNECTIONS), 1, async () => {
      const socket = connect({ host: '127.0.0.1', port, ca: this.plane.authority.cert });
      this.idle.push(socket.on('error', () => undefined));
      socket.write('GET / HTTP/1.1\r\nHost: guard\r\n\r\n');
      await once(socket, 'data');
    });
  }

  /** The cluster has no GuardDecision CRD, so each of these restores waits to be stored. */
  async queueDecisions(): Promise<void> {
    await mapParallel(range(12_000), SENDERS, (index) =>
      this.post('/mutate', reviewOf(index, 'UPDATE')),
    );
  }

  /** Just under 7 MiB and a million values. Each waits for a barrier, and stays parsed so long. */
  async sendLargeReviews(): Promise<void> {
    const ballast = `"spec":["\u20ac${'x'.repeat(4 * MIB)}",${'{},'.repeat(990_000)}{}],"data":`;
    const review = reviewOf(0, 'DELETE').replace('"data":', ballast);
    await mapParallel(range(2 * SENDERS), SENDERS, () => this.post('/validate', review));
  }

  close(): void {
    this.agent.destroy();
    for (const socket of this.idle) socket.destroy();
  }
}

export async function limits(): Promise<void> {
  const plane = await ControlPlane.start();
  for (const name of ['release-guard', ...NAMESPACES]) {
    await plane.must('POST', '/api/v1/namespaces', { metadata: { name } });
  }
  await Promise.all([fillLedger(plane), fillNotes(plane), storeCostlyRecords(plane, 0)]);
  const flags = [`--memory-limit=${LIMIT_MIB}Mi`];
  const guard = await startGuard(plane, { nodeFlags: NODE_FLAGS, flags });
  const load = new Load(plane, guard);
  await load.queueDecisions();
  await load.openConnections();
  for (const round of [1, 2, 3]) {
    await Promise.all([storeCostlyRecords(plane, round), load.sendLargeReviews()]);
  }
  const releases = NAMESPACES.length * 10 + 4 * 3;
  await until('the last record', async () =>
    (await guard.scrape()).includes(`release_guard_ledger_releases ${releases}\n`),
  );

  const ordinary = await load.post('/mutate', reviewOf(1, 'UPDATE'));
  const metrics = await guard.scrape();
  const reading = (name: string): number => Number(metrics.split(`\n${name} `)[1]?.split('\n')[0]);
  const skipped = reading('release_guard_findings{type="unreadable"}');
  const fullness = reading('release_guard_ledger_fullness_ratio');
  const waiting = reading('release_guard_audit_backlog');
  check(ordinary === 200, `an ordinary review got ${ordinary}`);
  check(skipped > 0 && fullness > 0.9, `${skipped} records were skipped at ${fullness} full`);
  check(waiting >= 5000, `only ${waiting} decisions were waiting`);
  const count = (status: number): number => load.statuses.get(status) ?? 0;
  const detail =
    `${skipped} of ${releases} records skipped and reported; ` +
    `of ${6 * SENDERS} large reviews, ${count(429)} refused and ${count(408) + count(0)} cut off`;
  report(
    'peak memory at every limit at once',
    guard.peakMiB,
    ' MiB',
    { atMost: LIMIT_MIB },
    detail,
  );
  load.close();
  await Promise.all([guard.stop(), plane.stop()]);
}
