/**
 * The chart's hooks all fail open, and have plain paths. The guard switches them off, and adds a
 * live copy of each that has a secret in its path, and that may fail closed.
 *
 * It changes no field that the chart sets, so no deployer sees a drift or a conflict. And the
 * copies are in the chart's own configurations, so an uninstall takes them along.
 */
import { isDeepStrictEqual } from 'node:util';
import { BARRIER_NAME, FAILS_CLOSED, GUARD } from '../model/names';
import type { Webhook, WebhookConfiguration } from './webhook-configuration';

const LIVE = 'live.';
const PROBE_HOOK = `${LIVE}probe.${GUARD}.io`;

/** The API server looks at a selector first, which spares it the hook's conditions. */
const NO_OBJECT = {
  matchExpressions: [
    { key: `${GUARD}.io/switched-off`, operator: 'Exists' as const },
    { key: `${GUARD}.io/switched-off`, operator: 'DoesNotExist' as const },
  ],
};
/** For a hook whose selector the chart sets. */
const NEVER = { name: 'switched-off', expression: 'false' };

/** It gets nothing but a replica's dry run, whatever the other hooks are narrowed to. */
const PROBE = {
  name: PROBE_HOOK,
  admissionReviewVersions: ['v1'],
  sideEffects: 'None',
  failurePolicy: 'Ignore' as const,
  timeoutSeconds: 1,
  rules: [
    { apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['UPDATE'] },
  ],
  objectSelector: { matchLabels: { owner: GUARD } },
  matchConditions: [
    {
      name: 'a-dry-run-on-the-barrier',
      expression: `request.?dryRun.orValue(false) && request.name == '${BARRIER_NAME}'`,
    },
  ],
};

function isLive({ name }: Webhook): boolean {
  return name.startsWith(LIVE);
}

function switchedOff(hook: Webhook): Webhook {
  const { objectSelector = {}, matchConditions = [] } = hook;
  if (Object.keys(objectSelector).length === 0) return { ...hook, objectSelector: NO_OBJECT };
  return { ...hook, matchConditions: [...matchConditions, NEVER] };
}

function switchedOn(hook: Webhook): Webhook {
  if (isDeepStrictEqual(hook.objectSelector, NO_OBJECT)) return { ...hook, objectSelector: {} };
  if (!hook.matchConditions) return hook;
  const matchConditions = hook.matchConditions.filter(({ name }) => name !== NEVER.name);
  return { ...hook, matchConditions };
}

/** The hooks as the chart, or `dev`, wrote them. */
export function declaredHooks({ webhooks = [] }: WebhookConfiguration): Webhook[] {
  return webhooks.filter((hook) => !isLive(hook)).map(switchedOn);
}

/** Only the chart asks for live copies. It does so by naming the hooks that are to fail closed. */
export function wantsLiveHooks({ metadata }: WebhookConfiguration): boolean {
  return metadata.annotations?.[FAILS_CLOSED] !== undefined;
}

/** Undefined while the API server calls the plain paths. */
export function secretOf({ webhooks = [] }: WebhookConfiguration): string | undefined {
  return webhooks.find(isLive)?.clientConfig.service?.path?.split('/')[2];
}

function hooksToClose(configuration: WebhookConfiguration): Webhook[] {
  const names = configuration.metadata.annotations?.[FAILS_CLOSED]?.split(',') ?? [];
  return declaredHooks(configuration).filter(({ name }) => names.includes(name));
}

/** Whether each hook that is to fail closed does so. */
export function isArmed(configuration: WebhookConfiguration): boolean {
  const closed = configuration.webhooks?.filter((hook) => hook.failurePolicy === 'Fail') ?? [];
  return hooksToClose(configuration).every(({ name }) =>
    closed.some((hook) => hook.name === LIVE + name),
  );
}

function calling(hook: Webhook, path: string): Webhook['clientConfig'] {
  const { service } = hook.clientConfig;
  return { ...hook.clientConfig, service: service && { ...service, path } };
}

/** All the hooks that the configuration should have. */
export function withLiveHooks(
  configuration: WebhookConfiguration,
  secret: string,
  shouldArm: boolean,
): Webhook[] {
  const declared = declaredHooks(configuration);
  const toClose = hooksToClose(configuration);
  const copies = declared.map((hook): Webhook => {
    const isClosed = shouldArm && toClose.some(({ name }) => name === hook.name);
    return {
      ...hook,
      name: LIVE + hook.name,
      clientConfig: calling(hook, `${hook.clientConfig.service?.path}/${secret}`),
      failurePolicy: isClosed ? 'Fail' : hook.failurePolicy,
    };
  });
  const hooks = [...declared.map(switchedOff), ...copies];
  const [unproven] = toClose;
  if (shouldArm || !unproven) return hooks;
  // The stored one has the API server's defaults, and whatever the platform has added.
  const probe = configuration.webhooks?.find(({ name }) => name === PROBE_HOOK) ?? PROBE;
  return [...hooks, { ...probe, clientConfig: calling(unproven, `/probe/${secret}`) }];
}

/** A deployer may store the hooks, and a hook's conditions, in another order. */
export function hasHooks({ webhooks = [] }: WebhookConfiguration, wanted: Webhook[]): boolean {
  const byName = <Item extends { name: string }>(items: Item[] = []): Map<string, Item> =>
    new Map(items.map((item) => [item.name, item]));
  const unordered = (hooks: Webhook[]): unknown =>
    byName(hooks.map((hook) => ({ ...hook, matchConditions: byName(hook.matchConditions) })));
  return isDeepStrictEqual(unordered(webhooks), unordered(wanted));
}
