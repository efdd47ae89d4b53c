export const OBJECT = { group: '', version: 'v1', kind: 'ConfigMap', namespace: 'prod', name: 'x' };

/** A refusal, as the sinks receive it. */
export const entry = (fields) => ({
  schema: 1,
  id: 'rg-1',
  requestId: 'request-1',
  operation: 'DELETE',
  rule: 'direct-delete',
  verdict: 'refuse',
  mode: 'enforce',
  object: OBJECT,
  owner: 'prod/a',
  actor: null,
  holders: ['prod/a'],
  user: 'alice',
  message: 'it is held',
  ...fields,
});
