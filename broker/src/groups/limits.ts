import { KiB, MiB } from '@varve/runtime';

// docs/kafka.md states each of these.

/** Of a group, a member, an instance, a rack or a protocol. */
export const MAX_ID_BYTES = 1024;
/** A longer client id is cut short. */
export const MAX_CLIENT_ID_LENGTH = 200;
export const MAX_MEMBERS = 1000;
export const MAX_PROTOCOLS = 16;
/** Of all that a classic member says about itself, and again of its assignment. */
export const MAX_MEMBER_BYTES = MiB;
export const MAX_SUBSCRIBED_TOPICS = 10_000;
/** Different ones, in one group. */
export const MAX_PATTERNS = 16;
export const MAX_OFFSETS = 50_000;
export const MAX_OFFSET_METADATA_BYTES = 4 * KiB;
export const MAX_GROUPS_PER_REQUEST = 10_000;
export const MAX_GROUPS_PER_BUNDLE = 10_000;
/** All of it is in memory, and is written again with each snapshot of the state log. */
export const MAX_BYTES_PER_BUNDLE = 16 * MiB;

export const MIN_SESSION_TIMEOUT_MS = 6000;
export const MAX_SESSION_TIMEOUT_MS = 30 * 60_000;
export const OFFSET_RETENTION_MS = 7 * 24 * 3_600_000;
