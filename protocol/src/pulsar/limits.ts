import { KiB, MiB } from '@varve/runtime';

/** The newest version of the protocol that these tables describe. */
export const PROTOCOL_VERSION = 21;

export const DEFAULT_MAX_MESSAGE_BYTES = 5 * MiB;
/** A frame may exceed the message limit by this much, for its command and metadata. */
export const FRAME_PADDING_BYTES = 10 * KiB;

/** The C++ client can name every pending message of a consumer in one command. */
export const MAX_MESSAGE_IDS = 600_000;
export const MAX_BATCH_MESSAGES = 500_000;
export const MAX_LISTED_TOPICS = 500_000;

/** Key_Shared hashes run from 0 to one less than this. */
export const KEY_HASH_COUNT = 65_536;
