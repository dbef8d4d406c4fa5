import { encodeName, type RecordType } from '@varve/metadata';
import { z } from 'zod';

/** A bookie's name outlives its address. Its incarnation, from 1, rises each time its disks are new (D7). */
export const bookieIdSchema = z.object({ name: z.string().min(1), incarnation: z.int().positive() });
export type BookieId = z.infer<typeof bookieIdSchema>;

const identitySchema = z.object({
  incarnation: z.int().positive(),
  /** Random, and also on the disks, so that two sets of disks can never share an incarnation. */
  diskId: z.string(),
  /** It was not claimed in this copy of the metadata, so disks from before a restore may have a later one. */
  inherited: z.boolean().optional(),
});

/**
 * The disks that speak for a name. Only a decommission may take it away. Otherwise new disks would become
 * incarnation 1 again, and call absent what the ledgers that name the old incarnation 1 have stored (D7).
 */
export const identityRecord: RecordType<z.infer<typeof identitySchema>> = {
  name: 'bookie identity',
  format: 1,
  schema: identitySchema,
};

export const IDENTITIES_PATH = '/bookies/identities';

export function identityPath(name: string): string {
  return `${IDENTITIES_PATH}/${encodeName(name)}`;
}

const addressSchema = z.object({ host: z.string(), port: z.int() });

const listingSchema = z.object({
  incarnation: z.int().positive(),
  /** Absent for a bookie that serves only its own process. */
  address: addressSchema.optional(),
  /** Of its control plane. */
  controlAddress: addressSchema.optional(),
  zone: z.string().optional(),
  /** Set while it should be given no new entries: its disk is full, or it is being decommissioned. */
  readOnly: z.enum(['full', 'draining']).optional(),
  /** Roughly how much more it can take before it is full. */
  freeBytes: z.int().nonnegative().optional(),
});
export type BookieListing = z.infer<typeof listingSchema>;

/** Ephemeral: a running bookie, and where to reach it. */
export const listingRecord: RecordType<BookieListing> = {
  name: 'bookie listing',
  format: 1,
  schema: listingSchema,
};

export const LISTINGS_PATH = '/bookies/running';

export function listingPath(name: string): string {
  return `${LISTINGS_PATH}/${encodeName(name)}`;
}
