/**
 * An `Api` in memory, whose faults a test can script. It shows how the guard's own code takes an
 * answer. What a real API server answers is for the cluster tests to show.
 */
import { ApiError } from '../../src/kube/api';

const PATH = /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;

const copy = (value) => JSON.parse(JSON.stringify(value));
const keyOf = ({ plural, namespace, name }) => `${plural}/${namespace}/${name}`;
const isMapping = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

function parsePath(path) {
  const [, namespace, plural, name] = PATH.exec(path);
  return { namespace, plural, name };
}

function meetsRequirement(labels, requirement) {
  const [, key, operator, values] = /^(.+?)( in |!=|=)\(?(.*?)\)?$/.exec(requirement);
  const isListed = values.split(',').includes(labels[key]);
  return operator === '!=' ? !isListed : isListed;
}

function isSelected({ plural, object }, request) {
  const { namespace, name, labels = {} } = object.metadata;
  const { labelSelector = '', fieldSelector } = request.query;
  if (plural !== request.plural) return false;
  if (request.namespace && namespace !== request.namespace) return false;
  if (fieldSelector && fieldSelector !== `metadata.name=${name}`) return false;
  const requirements = labelSelector.match(/[^,(]+(\(.*?\))?/g) ?? [];
  return requirements.every((requirement) => meetsRequirement(labels, requirement));
}

function merge(target, patch) {
  if (!isMapping(patch)) return patch;
  const merged = { ...target };
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = merge(merged[key], value);
  }
  return merged;
}

/** Of the lists that a strategic merge joins by name, the guard patches only `webhooks`. */
function mergeStrategically(target, patch) {
  const patchFor = (hook) => patch.webhooks.find(({ name }) => name === hook.name) ?? {};
  const webhooks = target.webhooks.map((hook) => merge(hook, patchFor(hook)));
  return merge(target, { ...patch, webhooks });
}

const shown = (object, request) =>
  copy(request.metadataOnly ? { metadata: object.metadata } : object);

const fits = (request, pattern) =>
  Object.entries(pattern).every(([field, value]) => request[field] === value);

export class ScriptedApi {
  /** In order. Besides HTTP's methods, `method` is LIST or WATCH. */
  requests = [];
  version = 100;
  private objects = new Map();
  private events = [];
  private scripts = [];
  private watches = new Set();

  // What a test does to the cluster.

  put(plural, given) {
    const key = keyOf({ plural, ...given.metadata });
    const previous = this.objects.get(key)?.object;
    const resourceVersion = String(++this.version);
    const uid = previous?.metadata.uid ?? `uid-${resourceVersion}`;
    const object = copy({ ...given, metadata: { uid, ...given.metadata, resourceVersion } });
    this.objects.set(key, { plural, object });
    this.announce({ type: previous ? 'MODIFIED' : 'ADDED', plural, object });
    return copy(object);
  }

  remove(plural, { metadata }) {
    const key = keyOf({ plural, ...metadata });
    const object = copy(this.objects.get(key).object);
    object.metadata.resourceVersion = String(++this.version);
    this.objects.delete(key);
    this.announce({ type: 'DELETED', plural, object });
    return object;
  }

  all(plural) {
    const stored = [...this.objects.values()].filter((entry) => entry.plural === plural);
    return stored.map(({ object }) => copy(object));
  }

  /** Returns a function that takes the cluster back to this moment, as restoring etcd does. */
  backUp() {
    const saved = {
      objects: new Map(this.objects),
      events: [...this.events],
      version: this.version,
    };
    return () => Object.assign(this, saved);
  }

  /** The requests that have all of the pattern's fields. */
  sent(pattern) {
    return this.requests.filter((request) => fits(request, pattern));
  }

  /** Runs `action` before the next matching requests are served. Returns how to end the script. */
  before(pattern, action, times = 1) {
    const script = { pattern, action, times };
    this.scripts.push(script);
    return () => {
      script.times = 0;
    };
  }

  fail(pattern, status, times = 1) {
    const error = new ApiError(status, `scripted ${status}`);
    return this.before(pattern, () => Promise.reject(error), times);
  }

  /** Ends the open watches: with an error if a status is given, else as their timeout does. */
  endWatches(status) {
    for (const watch of this.watches) {
      watch.isStalled = false;
      watch.deliver(status ? new ApiError(status, `scripted ${status}`) : 'end');
    }
  }

  /** The open watches stay open, and hear nothing more. */
  stallWatches() {
    for (const watch of this.watches) watch.isStalled = true;
  }

  sendBookmarks() {
    const object = { metadata: { resourceVersion: String(++this.version) } };
    for (const watch of this.watches) watch.deliver({ type: 'BOOKMARK', object });
  }

  get openWatches() {
    return this.watches.size;
  }

  // The `Api` interface.

  async call(method, path, options = {}) {
    // It serves no API group, and so neither GitOps tool's kind.
    if (path === '/apis') return { groups: [] };
    const isList = method === 'GET' && !parsePath(path).name;
    const request = await this.receive(isList ? 'LIST' : method, path, options);
    if (isList) return this.page(request);
    if (method === 'POST') return this.create(request);
    const existing = this.objects.get(keyOf(request))?.object;
    if (existing) return this.serveExisting(request, existing);
    if (request.contentType === 'application/apply-patch+yaml') return this.create(request);
    throw new ApiError(404, `${request.plural} "${request.name}" not found`);
  }

  async listCached(path, options, take) {
    const { items, metadata } = this.page(await this.receive('LIST', path, options));
    for (const item of items) await take(item);
    return metadata.resourceVersion;
  }

  async *watch(path, query, signal) {
    const watch = new OpenWatch(await this.receive('WATCH', path, { query }));
    for (const event of this.events) {
      const isNew = Number(event.object.metadata.resourceVersion) > Number(query.resourceVersion);
      if (isNew) watch.offer(event);
    }
    this.watches.add(watch);
    try {
      yield* watch.read(signal);
    } finally {
      this.watches.delete(watch);
    }
  }

  private announce(event) {
    this.events.push(event);
    for (const watch of this.watches) watch.offer(event);
  }

  private async receive(method, path, options) {
    const request = { ...options, ...parsePath(path), method, path, query: options.query ?? {} };
    this.requests.push(request);
    const script = this.scripts.find(({ pattern, times }) => times > 0 && fits(request, pattern));
    if (script) {
      script.times--;
      await script.action(request);
    }
    return request;
  }

  private page(request) {
    const selected = [...this.objects.values()].filter((entry) => isSelected(entry, request));
    const start = Number(request.query.continue ?? 0);
    const end = start + (request.query.limit ?? Infinity);
    return {
      items: selected.slice(start, end).map(({ object }) => shown(object, request)),
      metadata: {
        resourceVersion: String(this.version),
        continue: end < selected.length ? String(end) : undefined,
      },
    };
  }

  private create({ plural, namespace, body }) {
    const name = body.metadata.name ?? `${body.metadata.generateName}${this.version}`;
    if (this.objects.has(keyOf({ plural, namespace, name })))
      throw new ApiError(409, 'already exists');
    return this.put(plural, merge(body, { metadata: { namespace, name } }));
  }

  private serveExisting(request, existing) {
    const { method, plural, body = {}, contentType } = request;
    const expected = (body.preconditions ?? body.metadata)?.resourceVersion;
    if (expected && expected !== existing.metadata.resourceVersion)
      throw new ApiError(409, 'the object has been modified');
    if (method === 'GET') return shown(existing, request);
    if (method === 'DELETE') return this.remove(plural, existing);
    if (method === 'PUT') return this.put(plural, body);
    const isStrategic = contentType === 'application/strategic-merge-patch+json';
    return this.put(plural, (isStrategic ? mergeStrategically : merge)(existing, body));
  }
}

class OpenWatch {
  isStalled = false;
  private queue = [];
  private wake = () => {};

  constructor(private request) {}

  offer(event) {
    if (isSelected(event, this.request))
      this.deliver({ type: event.type, object: copy(event.object) });
  }

  /** Takes an event, an error to fail with, or 'end'. */
  deliver(next) {
    if (this.isStalled) return;
    this.queue.push(next);
    this.wake();
  }

  async *read(signal) {
    const wake = () => this.wake();
    signal.addEventListener('abort', wake);
    try {
      for (;;) {
        signal.throwIfAborted();
        const next = this.queue.shift();
        if (next === 'end') return;
        if (next instanceof Error) throw next;
        if (next) yield next;
        else await this.arrival();
      }
    } finally {
      signal.removeEventListener('abort', wake);
    }
  }

  private arrival() {
    return new Promise((resolve) => {
      this.wake = resolve;
    });
  }
}
