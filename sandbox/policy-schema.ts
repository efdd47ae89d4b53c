/** Turns the policy's schema into the `policy` part of the chart's values.schema.json. */
import { type JsonSchema, type OverrideSchemaContext, toJsonSchema } from '@valibot/to-json-schema';
import type * as v from 'valibot';
import { POLICY } from '../src/commands/shared/policy-file';

type AnyMap = v.MapSchema<v.GenericSchema, v.GenericSchema, undefined>;

/** JSON has no Map, so the library has no form for one. In a values file it is a mapping. */
function mapAsMapping({ valibotSchema }: OverrideSchemaContext): JsonSchema | undefined {
  if (valibotSchema.type !== 'map') return undefined;
  const { key, value } = valibotSchema as AnyMap;
  return { type: 'object', propertyNames: convert(key), additionalProperties: convert(value) };
}

function convert(schema: v.GenericSchema): JsonSchema {
  const converted = toJsonSchema(schema, {
    // This picks the last schema of each field, which describes the tidy form.
    typeMode: 'output',
    ignoreActions: ['transform', 'raw_transform'],
    overrideSchema: mapAsMapping,
  });
  // Only the root of a file may name its dialect.
  delete converted.$schema;
  return converted;
}

export function chartPolicySchema(): JsonSchema {
  return convert(POLICY);
}
