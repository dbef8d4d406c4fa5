import { textMap } from '@varve/broker';
import type { OutgoingMessage } from '@varve/client';
import { SetupError, toError } from '@varve/runtime';
import { z } from 'zod';
import type { ProduceConfig } from '../config/message-options.ts';
import type { Line } from './lines.ts';

export type LineParser = (line: Line) => OutgoingMessage;

/** The other fields that `consume --json` prints say where a message was, and do not travel with it. */
const PLACE_FIELDS = ['partition', 'offset', 'id', 'publishTime', 'producer'];

const messageSchema = z.strictObject({
  key: z.string().nullish(),
  keyBase64: z.base64().optional(),
  value: z.string('use a string or null, or send whole lines with --format jsonl').nullish(),
  valueBase64: z.base64().optional(),
  properties: textMap.optional(),
  eventTime: z.iso.datetime({ offset: true }).optional(),
  ...Object.fromEntries(PLACE_FIELDS.map((field) => [field, z.unknown().optional()])),
});

export function parserFor({
  format,
  'key-separator': separator,
  'key-field': field,
}: ProduceConfig): LineParser {
  if (separator !== undefined && format !== 'text') {
    throw new SetupError(`--key-separator is not for --format ${format}`, 'leave one of them out');
  }
  if (field !== undefined && format !== 'jsonl') {
    throw new SetupError('--key-field is for JSON Lines', 'add --format jsonl');
  }
  if (format === 'messages') return wholeMessage;
  if (format === 'jsonl') return (line) => jsonMessage(line, field);
  return separator === undefined ? ({ text }) => ({ value: text }) : (line) => keyedMessage(line, separator);
}

function keyedMessage({ number, text }: Line, separator: string): OutgoingMessage {
  const at = text.indexOf(separator);
  if (at >= 0) return { key: text.slice(0, at) || undefined, value: text.slice(at + separator.length) };
  throw new SetupError(
    `line ${number} has no ${JSON.stringify(separator)} after its key`,
    'add it, or start the line with it for no key',
  );
}

/** The line goes as it was written, so no number is rounded. */
function jsonMessage(line: Line, field: string | undefined): OutgoingMessage {
  const json = jsonOf(line);
  const value = line.text.trim();
  if (field === undefined) return { value };
  const key =
    typeof json === 'object' && json !== null ? (json as Record<string, unknown>)[field] : undefined;
  if (typeof key === 'string' || Number.isSafeInteger(key)) return { key: String(key), value };
  throw new SetupError(
    `line ${line.number} has no key in the field ${JSON.stringify(field)}`,
    'give it a string, or a whole number of up to 15 digits',
  );
}

function wholeMessage(line: Line): OutgoingMessage {
  const parsed = messageSchema.safeParse(jsonOf(line));
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw new SetupError(
      `line ${line.number} has a bad ${issue?.path.join('.') || 'message'}`,
      `${issue?.message}`,
    );
  }
  const { key, keyBase64, value, valueBase64, properties, eventTime } = parsed.data;
  if ((value === undefined) === (valueBase64 === undefined)) {
    throw new SetupError(`line ${line.number} needs one value`, 'give it either "value" or "valueBase64"');
  }
  return {
    key: keyBase64 === undefined ? (key ?? undefined) : Buffer.from(keyBase64, 'base64'),
    value: valueBase64 === undefined ? (value ?? null) : Buffer.from(valueBase64, 'base64'),
    properties,
    eventTime: eventTime === undefined ? undefined : new Date(eventTime),
  };
}

function jsonOf({ number, text }: Line): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new SetupError(
      `line ${number} is not JSON (${toError(error).message})`,
      'put one whole value on each line',
    );
  }
}
