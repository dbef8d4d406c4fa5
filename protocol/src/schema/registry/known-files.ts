import type { DescFile } from '@bufbuild/protobuf';
import * as wellKnown from '@bufbuild/protobuf/wkt';
import { parseProto } from './proto-text.ts';

const GOOGLES = Object.entries(wellKnown).flatMap(([name, value]) =>
  name.startsWith('file_') ? [(value as DescFile).proto] : [],
);

/** Only their fields matter here. `meta.proto` declares options, which are not interpreted. */
const OTHERS = new Map([
  ['confluent/meta.proto', 'package confluent;'],
  [
    'confluent/type/decimal.proto',
    'package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }',
  ],
  ['google/type/date.proto', googleType('Date', 'int32 year', 'int32 month', 'int32 day')],
  ['google/type/latlng.proto', googleType('LatLng', 'double latitude', 'double longitude')],
  ['google/type/money.proto', googleType('Money', 'string currency_code', 'int64 units', 'int32 nanos')],
  [
    'google/type/timeofday.proto',
    googleType('TimeOfDay', 'int32 hours', 'int32 minutes', 'int32 seconds', 'int32 nanos'),
  ],
]);

/** One of the files that Confluent's serializers import without registering them. */
export function knownFile(name: string): wellKnown.FileDescriptorProto | undefined {
  const text = OTHERS.get(name);
  if (text === undefined) return GOOGLES.find((file) => file.name === name);
  return Object.assign(parseProto(`syntax = "proto3"; ${text}`), { name });
}

function googleType(name: string, ...fields: string[]): string {
  const numbered = fields.map((field, index) => `${field} = ${index + 1};`);
  return `package google.type; message ${name} { ${numbered.join(' ')} }`;
}
