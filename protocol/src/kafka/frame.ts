import { FRAME_PREFIX_BYTES } from '@varve/runtime';
import { locate, malformed } from '../format-errors.ts';
import {
  APIS,
  type ApiName,
  apiNameOf,
  type OutgoingRequest,
  type OutgoingResponse,
  type RequestOf,
  type ResponseOf,
} from './apis/catalogue.ts';
import type { Api } from './apis/definition.ts';
import type { Layout } from './wire/field.ts';
import { Reader } from './wire/reader.ts';
import { Struct, type Table } from './wire/struct.ts';
import { nullableString } from './wire/types.ts';
import { Writer } from './wire/writer.ts';

// A request is:   size (4) | API key (2) | version (2) | correlation id (4) | client id | tags | body
// A response is:  size (4) | correlation id (4) | tags | body
// Only flexible versions have the tags.

const NO_FIELDS = new Struct({});
/** The client id keeps this form in every version. */
const RIGID: Layout = { version: 0, isFlexible: false };

/** What a response must know of its request. */
export interface Call<Name extends ApiName = ApiName> {
  readonly api: Name;
  readonly version: number;
  readonly correlationId: number;
}

export type Request = {
  [Name in ApiName]: Call<Name> & {
    readonly clientId: string | null;
    readonly body: RequestOf<Name>;
    /** In all its arrays. It says more of the memory that the body takes than the frame's size does. */
    readonly elementCount: number;
  };
}[ApiName];

/** Of an API or a version that no table describes. Nothing more of it can be read. */
export interface UnsupportedRequest {
  readonly api: undefined;
  readonly key: number;
  readonly version: number;
  readonly correlationId: number;
}

/** Takes a frame without its size. Byte fields share its memory. Throws only `FormatError`. */
export function decodeRequest(frame: Buffer): Request | UnsupportedRequest {
  const reader = new Reader(frame);
  let place = 'the request';
  try {
    const key = reader.int16();
    const version = reader.int16();
    const correlationId = reader.int32();
    const name = apiNameOf(key);
    const api: Api | undefined = name && APIS[name];
    if (!api || version < api.minVersion || version > api.maxVersion)
      return { api: undefined, key, version, correlationId };
    place = `${name} version ${version}`;
    const layout = api.layoutOf(version);
    const clientId = nullableString.type.read(reader, RIGID);
    NO_FIELDS.read(reader, layout);
    // Kafka ignores what follows the body, and some clients rely on that.
    const body = api.request.read(reader, layout);
    return {
      api: name,
      version,
      correlationId,
      clientId,
      body,
      elementCount: reader.elementCount,
    } as Request;
  } catch (error) {
    throw locate(error, place);
  }
}

/** The whole frame, in pieces. Large byte fields are among them, uncopied. */
export function encodeResponse<Name extends ApiName>(
  call: Call<Name>,
  body: OutgoingResponse<Name>,
): Buffer[] {
  const api: Api = APIS[call.api];
  const writer = startFrame();
  writer.int32(call.correlationId);
  NO_FIELDS.write(writer, {}, responseHeaderLayout(call));
  return endFrame(writer, api.response, body, api.layoutOf(call.version));
}

export function encodeRequest<Name extends ApiName>(
  call: Call<Name>,
  clientId: string | null,
  body: OutgoingRequest<Name>,
): Buffer[] {
  const api: Api = APIS[call.api];
  const layout = api.layoutOf(call.version);
  const writer = startFrame();
  writer.int16(api.key);
  writer.int16(call.version);
  writer.int32(call.correlationId);
  nullableString.type.write(writer, clientId, RIGID);
  NO_FIELDS.write(writer, {}, layout);
  return endFrame(writer, api.request, body, layout);
}

/** Takes a frame without its size. Throws only `FormatError`. */
export function decodeResponse<Name extends ApiName>(call: Call<Name>, frame: Buffer): ResponseOf<Name> {
  const api: Api = APIS[call.api];
  const reader = new Reader(frame);
  const correlationId = reader.int32();
  if (correlationId !== call.correlationId)
    throw malformed(`the response is to call ${correlationId}, not to ${call.correlationId}`);
  NO_FIELDS.read(reader, responseHeaderLayout(call));
  return api.response.read(reader, api.layoutOf(call.version)) as ResponseOf<Name>;
}

/** A client must be able to read which versions there are before it knows any. */
function responseHeaderLayout({ api, version }: Call): Layout {
  return api === 'apiVersions' ? RIGID : APIS[api].layoutOf(version);
}

function startFrame(): Writer {
  const writer = new Writer();
  writer.int32(0);
  return writer;
}

function endFrame(writer: Writer, type: Struct<Table>, body: object, layout: Layout): Buffer[] {
  type.write(writer, body as Record<string, unknown>, layout);
  const pieces = writer.finish();
  pieces[0]?.writeInt32BE(writer.length - FRAME_PREFIX_BYTES);
  return pieces;
}
