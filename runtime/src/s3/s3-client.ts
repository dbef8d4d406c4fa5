import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { KiB } from '../bytes.ts';

const FALLBACK_REGION = 'us-east-1';
const MAX_SOCKETS = 128;
const PAYLOAD_HASH = 'x-amz-content-sha256';
const HASHED_AT_ONCE_BYTES = 512 * KiB;

/** The SDK finds the credentials, the region and the endpoint as every AWS tool does. */
export function createS3Client(overrides: S3ClientConfig): S3Client {
  const { env } = process;
  // It is about later versions than the one that is bundled, and would break the log's lines of JSON.
  env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const client = new S3Client({
    region: env.AWS_REGION || env.AWS_DEFAULT_REGION || profileRegion(),
    followRegionRedirects: true,
    // Few other servers have a host name for each bucket.
    forcePathStyle: Boolean(overrides.endpoint || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL),
    // Google's server refuses the SDK's checksum headers. The signed SHA-256 does their work.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // The wait for "100 Continue" costs a round trip for each part.
    expectContinueHeader: false,
    maxAttempts: 1,
    requestHandler: { httpAgent: { maxSockets: MAX_SOCKETS }, httpsAgent: { maxSockets: MAX_SOCKETS } },
    ...overrides,
  });
  client.middlewareStack.add(
    (next) => async (args) => {
      await hashPayload(args.request as OutgoingRequest);
      return next(args);
    },
    { step: 'build', name: 'hashPayloadInSlices' },
  );
  return client;
}

interface OutgoingRequest {
  readonly body?: unknown;
  readonly headers: Record<string, string>;
}

/** The signer would hash a part all at once, and WebCrypto would copy it so. Either holds up every publish. */
async function hashPayload({ body, headers }: OutgoingRequest): Promise<void> {
  if (!Buffer.isBuffer(body)) return;
  const hash = createHash('sha256');
  for (let at = 0; at < body.length; at += HASHED_AT_ONCE_BYTES) {
    if (at > 0) await nextTurn();
    hash.update(body.subarray(at, at + HASHED_AT_ONCE_BYTES));
  }
  headers[PAYLOAD_HASH] = hash.digest('hex');
}

/** Servers that have no regions take any. */
function profileRegion(): () => Promise<string> {
  let region: Promise<string> | undefined;
  return () => {
    region ??= new S3Client({}).config.region().catch(() => FALLBACK_REGION);
    return region;
  };
}
