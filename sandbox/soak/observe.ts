/** Gathers what happened in a soak from etcd and from the API server's audit log. */
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import type { ControlPlane, ControlPlaneOptions } from '../control-plane';
import { until } from '../processes';
import { SOAK_LABEL } from './charts';
import type { Attempt, Change, StoredObject } from './facts';

/** What a soak needs of its control plane: a log of deletes, and an etcd that it can read. */
export const SOAK_CONTROL_PLANE: ControlPlaneOptions = {
  auditRules: [{ level: 'RequestResponse', verbs: ['delete'], users: ['admin'] }],
  apiServerFlags: () => ['--storage-media-type=application/json'],
};

interface AuditEvent {
  requestReceivedTimestamp: string;
  objectRef: { name: string };
  impersonatedUser?: { groups?: string[] };
  responseStatus?: { code: number; message?: string };
  responseObject?: { metadata?: { uid?: string }; details?: { uid?: string } };
}

function outcomeOf({ responseStatus }: AuditEvent): Attempt['outcome'] {
  const { code = 0, message = '' } = responseStatus ?? {};
  if (code === 200 || code === 202) return 'deleted';
  // The API server also blames the webhook when the client hangs up during the call.
  if (message.includes('context canceled')) return 'unanswered';
  if (message.includes('webhook')) return code === 404 ? 'skipped' : 'blocked';
  return code === 404 ? 'missed' : 'unanswered';
}

/** A Namespace or a CRD is sent back whole, since it lingers. Of others only the UID is. */
function deletedUid({ responseObject }: AuditEvent): string | undefined {
  return responseObject?.details?.uid ?? responseObject?.metadata?.uid;
}

export function attemptsSince(controlPlane: ControlPlane, start: number): Attempt[] {
  return controlPlane.auditLog<AuditEvent>().flatMap((event) => {
    const group = event.impersonatedUser?.groups?.find((name) => name.startsWith('release:'));
    const receivedAt = Date.parse(event.requestReceivedTimestamp);
    if (!group || receivedAt < start) return [];
    const outcome = outcomeOf(event);
    const uid = outcome === 'deleted' ? deletedUid(event) : undefined;
    const release = group.slice('release:'.length);
    return [{ name: event.objectRef.name, release, receivedAt, outcome, uid }];
  });
}

interface EtcdEvent {
  type?: 'DELETE';
  kv: { key: string; value?: string };
  prev_kv?: { value: string };
}

const LAST_WRITE = 'the-end';

/**
 * Collects the writes to a soak's records and objects. It watches etcd itself, because that gives
 * one order across all kinds, and because the API server ends a watch of instances with their CRD.
 */
export class ChangeLog {
  private readonly changes: Change[] = [];
  private isWatching = false;
  private hasSeenLastWrite = false;
  private response: IncomingMessage | undefined;

  constructor(
    private readonly controlPlane: ControlPlane,
    private readonly namespace: string,
  ) {}

  async start(): Promise<void> {
    const range = { key: btoa('/registry/'), range_end: btoa('/registry0'), prev_kv: true };
    const watch = request(`${this.controlPlane.etcdUrl}/v3/watch`, {
      method: 'POST',
      agent: false,
    });
    watch.end(JSON.stringify({ create_request: range }));
    const [response] = (await once(watch, 'response')) as [IncomingMessage];
    this.response = response;
    createInterface(response)
      .on('line', (line) => this.read(line))
      // A watch that breaks misses the last write, and `finish` reports that.
      .on('error', () => undefined);
    await until('the watch of etcd to start', () => this.isWatching);
  }

  /** A last write proves that the watch was alive to the end. */
  async finish(): Promise<Change[]> {
    await this.controlPlane.must('POST', `/api/v1/namespaces/${this.namespace}/configmaps`, {
      metadata: { name: LAST_WRITE },
    });
    await until('the watch of etcd to catch up', () => this.hasSeenLastWrite);
    this.response?.destroy();
    return this.changes;
  }

  private read(line: string): void {
    const { result } = JSON.parse(line) as { result?: { events?: EtcdEvent[] } };
    this.isWatching = true;
    for (const event of result?.events ?? []) {
      if (atob(event.kv.key).includes(this.namespace)) this.add(event);
    }
  }

  private add({ type, kv, prev_kv: previous }: EtcdEvent): void {
    const value = kv.value ?? previous?.value ?? '';
    const object = JSON.parse(Buffer.from(value, 'base64').toString()) as StoredObject;
    if (object.metadata.name === LAST_WRITE) this.hasSeenLastWrite = true;
    if (this.concerns(object)) {
      this.changes.push({ isRemoval: type === 'DELETE', object, seenAt: Date.now() });
    }
  }

  private concerns({ metadata: { namespace, labels = {} } }: StoredObject): boolean {
    const isRecord = labels.owner === 'helm' && namespace === this.namespace;
    return isRecord || labels[SOAK_LABEL] === this.namespace;
  }
}
