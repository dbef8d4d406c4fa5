import { FormatError, FRAME_PREFIX_BYTES, KiB, readInt64, unknownVersion, writeInt64 } from '@varve/runtime';
import type {
  AddRequest,
  BookieErrorCode,
  LastConfirmedRequest,
  PublishConfirmedRequest,
  ReadReply,
  ReadRequest,
} from '../bookie-service.ts';
import { ENTRY_HEADER_BYTES, MAX_ENTRY_BYTES, MAX_PAYLOAD_BYTES } from '../ledger-entry.ts';

// Every frame, both ways:  size u32 | version u8 | kind u8 | call id u32 | body
const VERSION = 1;
const HEAD_BYTES = 6;
const ENTRY_SIZE_BYTES = 4;

/** The most that one read may ask for. With a size before each entry, its reply still fits a frame. */
export const MAX_READ_BYTES = MAX_PAYLOAD_BYTES / 2;
export const MAX_FRAME_BYTES = MAX_ENTRY_BYTES + KiB;
export const MAX_HELLO_BYTES = 4 * KiB;

/** Whom the client means to reach. An address alone proves nothing: another bookie may have taken it. */
export interface Hello {
  readonly clusterId: string;
  readonly bookieName: string;
}

export type Request =
  | ({ readonly kind: 'hello' } & Hello)
  | ({ readonly kind: 'add'; readonly entries: readonly Buffer[] } & Omit<AddRequest, 'entry'>)
  | ({ readonly kind: 'read' } & ReadRequest)
  | ({ readonly kind: 'lastConfirmed' } & LastConfirmedRequest)
  | ({ readonly kind: 'publishConfirmed' } & PublishConfirmedRequest);

export type Reply =
  | { readonly kind: 'done' }
  | ReadReply
  | { readonly kind: 'mark'; readonly lastConfirmed: number }
  | { readonly kind: 'error'; readonly code: BookieErrorCode; readonly message: string };

export interface Call<Message> {
  readonly callId: number;
  readonly message: Message;
}

// A position in these lists is the number on the wire, so they only ever grow at the end.
export const REQUEST_KINDS = ['hello', 'add', 'read', 'lastConfirmed', 'publishConfirmed'] as const;
const REPLY_KINDS = ['done', 'found', 'absent', 'doubtful', 'mark', 'error'] as const;
const ERROR_CODES: readonly BookieErrorCode[] = [
  'UNAVAILABLE',
  'FENCED',
  'SUSPECT',
  'WRONG_INCARNATION',
  'DAMAGED',
  'COLLECTED',
  'BAD_REQUEST',
  'FULL',
  'UNKNOWN_VERSION',
];

/** The pieces of one frame. Entries are among them uncopied. */
export function encodeRequest(callId: number, request: Request): Buffer[] {
  const kind = REQUEST_KINDS.indexOf(request.kind);
  switch (request.kind) {
    case 'hello':
      return frame(kind, callId, [], [Buffer.from(`${request.clusterId}/${request.bookieName}`)]);
    case 'add':
      return frameOfEntries(kind, callId, [request.incarnation, Number(request.recovery)], request.entries);
    case 'read': {
      const { incarnation, ledgerId, firstEntryId, lastEntryId, maxBytes, fence } = request;
      return frame(kind, callId, [incarnation, ledgerId, firstEntryId, lastEntryId, maxBytes, Number(fence)]);
    }
    case 'lastConfirmed': {
      const { incarnation, ledgerId, fence, wait } = request;
      const waitNumbers = wait ? [wait.pastEntryId, Math.ceil(wait.timeoutMs)] : [];
      return frame(kind, callId, [incarnation, ledgerId, Number(fence), ...waitNumbers]);
    }
    case 'publishConfirmed':
      return frame(kind, callId, [request.incarnation, request.ledgerId, request.lastConfirmed]);
  }
}

export function decodeRequest(bytes: Buffer): Call<Request> {
  const body = new Body(bytes);
  return { callId: body.callId, message: readRequest(body) };
}

function readRequest(body: Body): Request {
  const kind = body.kindAmong(REQUEST_KINDS);
  switch (kind) {
    case 'hello': {
      const [clusterId = '', ...name] = body.rest().toString().split('/');
      return { kind, clusterId, bookieName: name.join('/') };
    }
    case 'add':
      return { kind, incarnation: body.number(), recovery: body.flag(), entries: readEntries(body) };
    case 'read':
      return {
        kind,
        incarnation: body.number(),
        ledgerId: body.number(),
        firstEntryId: body.number(),
        lastEntryId: body.number(),
        maxBytes: Math.min(body.number(), MAX_READ_BYTES),
        fence: body.flag(),
      };
    case 'lastConfirmed': {
      const request = { kind, incarnation: body.number(), ledgerId: body.number(), fence: body.flag() };
      if (!body.hasMore) return request;
      return { ...request, wait: { pastEntryId: body.number(-1), timeoutMs: body.number() } };
    }
    case 'publishConfirmed':
      return { kind, incarnation: body.number(), ledgerId: body.number(), lastConfirmed: body.number(-1) };
  }
}

export function encodeReply(callId: number, reply: Reply): Buffer[] {
  const kind = REPLY_KINDS.indexOf(reply.kind);
  switch (reply.kind) {
    case 'found':
      return frameOfEntries(kind, callId, [], reply.entries);
    case 'mark':
      return frame(kind, callId, [reply.lastConfirmed]);
    case 'error':
      return frame(kind, callId, [ERROR_CODES.indexOf(reply.code)], [Buffer.from(reply.message)]);
    default:
      return frame(kind, callId, []);
  }
}

export function decodeReply(bytes: Buffer): Call<Reply> {
  const body = new Body(bytes);
  return { callId: body.callId, message: readReply(body) };
}

function readReply(body: Body): Reply {
  const kind = body.kindAmong(REPLY_KINDS);
  switch (kind) {
    case 'found':
      return { kind, entries: readEntries(body) };
    case 'mark':
      return { kind, lastConfirmed: body.number(-1) };
    case 'error':
      // A code from a newer bookie still means "unknown" (L4).
      return { kind, code: ERROR_CODES[body.number()] ?? 'UNAVAILABLE', message: body.rest().toString() };
    default:
      return { kind };
  }
}

function readEntries(body: Body): Buffer[] {
  const sizes = body.take(body.number(1) * ENTRY_SIZE_BYTES);
  const entries: Buffer[] = [];
  for (let at = 0; at < sizes.length; at += ENTRY_SIZE_BYTES) {
    const size = sizes.readUInt32BE(at);
    if (size < ENTRY_HEADER_BYTES)
      throw new FormatError('MALFORMED', 'a bookie protocol frame holds too short an entry');
    entries.push(body.take(size));
  }
  return entries;
}

/** After the numbers come the count of the entries, the size of each, and then each. */
function frameOfEntries(
  kind: number,
  callId: number,
  numbers: number[],
  entries: readonly Buffer[],
): Buffer[] {
  const sizes = Buffer.allocUnsafe(entries.length * ENTRY_SIZE_BYTES);
  for (const [index, entry] of entries.entries()) sizes.writeUInt32BE(entry.length, index * ENTRY_SIZE_BYTES);
  return frame(kind, callId, [...numbers, entries.length], [sizes, ...entries]);
}

/** A body is some 64-bit numbers, then bytes. */
function frame(kind: number, callId: number, numbers: number[], tail: Buffer[] = []): Buffer[] {
  const numbersAt = FRAME_PREFIX_BYTES + HEAD_BYTES;
  const head = Buffer.allocUnsafe(numbersAt + 8 * numbers.length);
  const tailBytes = tail.reduce((sum, piece) => sum + piece.length, 0);
  head.writeUInt32BE(head.length - FRAME_PREFIX_BYTES + tailBytes, 0);
  head.writeUInt8(VERSION, FRAME_PREFIX_BYTES);
  head.writeUInt8(kind, FRAME_PREFIX_BYTES + 1);
  head.writeUInt32BE(callId, FRAME_PREFIX_BYTES + 2);
  for (const [index, value] of numbers.entries()) writeInt64(head, value, numbersAt + 8 * index);
  return [head, ...tail];
}

class Body {
  readonly callId: number;
  private position = HEAD_BYTES;

  constructor(private readonly bytes: Buffer) {
    this.require(0);
    const version = bytes.readUInt8(0);
    if (version !== VERSION) throw unknownVersion('a bookie protocol frame', version, VERSION);
    this.callId = bytes.readUInt32BE(2);
  }

  get hasMore(): boolean {
    return this.position < this.bytes.length;
  }

  kindAmong<Kind>(kinds: readonly Kind[]): Kind {
    const kind = kinds[this.bytes.readUInt8(1)];
    if (kind === undefined) throw new FormatError('MALFORMED', 'a bookie protocol frame is of no known kind');
    return kind;
  }

  number(least = 0): number {
    this.require(8);
    const value = readInt64(this.bytes, this.position);
    this.position += 8;
    if (value >= least && Number.isSafeInteger(value)) return value;
    throw new FormatError('MALFORMED', `a bookie protocol frame holds the impossible number ${value}`);
  }

  flag(): boolean {
    return this.number() !== 0;
  }

  take(bytes: number): Buffer {
    this.require(bytes);
    this.position += bytes;
    return this.bytes.subarray(this.position - bytes, this.position);
  }

  rest(): Buffer {
    return this.take(this.bytes.length - this.position);
  }

  private require(bytes: number): void {
    if (this.position + bytes <= this.bytes.length) return;
    throw new FormatError('MALFORMED', 'a bookie protocol frame ends early');
  }
}
