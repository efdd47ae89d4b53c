/** Small stand-ins for the two CRDs of openreports.io, with the fields that the guard fills. */
import { crd } from './objects';

const text = { type: 'string' };
const integer = { type: 'integer' };
const oneOf = (...choices) => ({ type: 'string', enum: choices });
const listOf = (items) => ({ type: 'array', items });
const mapOf = (values) => ({ type: 'object', additionalProperties: values });
const shape = (properties, ...required) => ({ type: 'object', properties, required });

const RESULT = shape(
  {
    source: text,
    category: text,
    policy: text,
    rule: text,
    result: oneOf('pass', 'fail', 'warn', 'error', 'skip'),
    severity: oneOf('critical', 'high', 'medium', 'low', 'info'),
    message: text,
    timestamp: shape({ seconds: integer, nanos: integer }, 'seconds', 'nanos'),
    resources: listOf(mapOf(text)),
    properties: mapOf(text),
  },
  'policy',
);

const REPORT = shape({
  source: text,
  configuration: shape({ limits: mapOf(integer) }, 'limits'),
  summary: mapOf(integer),
  results: listOf(RESULT),
});

function definition(kind, scope) {
  const base = crd('openreports.io', kind);
  const version = {
    ...base.spec.versions[0],
    name: 'v1alpha1',
    schema: { openAPIV3Schema: REPORT },
  };
  return { ...base, spec: { ...base.spec, scope, versions: [version] } };
}

export const REPORT_CRDS = [
  definition('Report', 'Namespaced'),
  definition('ClusterReport', 'Cluster'),
];
