import type * as internal from '@varve/bookie';
import { z } from 'zod';
import type { LedgerReader, LedgerWriter } from '../ledger.ts';
import { checked, eachWithPublicErrors, withPublicErrors } from './errors.ts';

// These expose what the public types promise and nothing else, so that no program comes to rely on the rest.

const readSchema = z.strictObject({ lastEntryId: z.number().optional(), maxBytes: z.number().optional() });
const followSchema = z.strictObject({ signal: z.instanceof(AbortSignal).optional() });
const entryIdSchema = z.int('an entry id is a whole number').nonnegative('entry ids start at 0');

export function publicWriter(writer: internal.LedgerWriter): LedgerWriter {
  return {
    ledgerId: writer.ledgerId,
    get lastConfirmed() {
      return writer.lastConfirmed;
    },
    get unconfirmedBytes() {
      return writer.unconfirmedBytes;
    },
    append: (payload) => writer.append(payload),
    close: () => withPublicErrors(() => writer.close()),
  };
}

export function publicReader(reader: internal.LedgerReader): LedgerReader {
  return {
    ledgerId: reader.ledgerId,
    get lastConfirmed() {
      return reader.lastConfirmed;
    },
    get end() {
      return reader.end;
    },
    refresh: () => withPublicErrors(() => reader.refresh()),
    read: (firstEntryId, options = {}) =>
      withPublicErrors(() => reader.read(firstEntryId, checked(readSchema, options))),
    entries: (firstEntryId = 0) =>
      eachWithPublicErrors(() => reader.entries(checked(entryIdSchema, firstEntryId))),
    follow: (firstEntryId = 0, options = {}) =>
      eachWithPublicErrors(() =>
        reader.follow(checked(entryIdSchema, firstEntryId), checked(followSchema, options).signal),
      ),
  };
}
