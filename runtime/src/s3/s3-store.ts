import type { Readable } from 'node:stream';
import {
  AbortMultipartUploadCommand,
  type CompletedPart,
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  type S3Client,
  type S3ClientConfig,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { KiB } from '../bytes.ts';
import {
  type ByteRange,
  checkKey,
  LISTING_LENGTH,
  type ObjectStore,
  objectUrl,
  PART_BYTES,
  type StoredObject,
  type Upload,
} from '../objects/object-store.ts';
import { createS3Client } from './s3-client.ts';
import { isNamed, s3Failure } from './s3-failures.ts';

const PATIENCE_MS = 10_000;
/** A request gets longer for its size, as if the link were this slow. */
const SLOWEST_BYTES_PER_MS = (256 * KiB) / 1000;

export interface S3Options {
  readonly bucket: string;
  /** The folder that all keys are in, with no slash at either end. It may be empty. */
  readonly folder: string;
  /** How long a request with no content may take. */
  readonly patienceMs?: number;
  /** For a bucket that others write, whose keys need not be such as ours. */
  readonly takesAnyKey?: boolean;
  /** In place of what the environment says. */
  readonly client?: S3ClientConfig;
}

interface Sending {
  readonly abortSignal: AbortSignal;
}

/** A bucket of S3, or of a server that imitates it. Each call is one try. */
export class S3Store implements ObjectStore {
  readonly url: string;
  readonly partBytes = PART_BYTES;
  private readonly client: S3Client;
  private readonly bucket: string;
  private readonly root: string;
  private readonly patienceMs: number;
  private readonly underWay = new Set<AbortController>();
  private readonly takesAnyKey: boolean;
  private closed = false;

  constructor({ bucket, folder, patienceMs = PATIENCE_MS, takesAnyKey = false, client = {} }: S3Options) {
    this.takesAnyKey = takesAnyKey;
    this.client = createS3Client(client);
    this.bucket = bucket;
    this.root = folder && `${folder}/`;
    this.url = `s3://${bucket}${folder && `/${folder}`}`;
    this.patienceMs = patienceMs;
  }

  async put(key: string, bytes: Buffer): Promise<void> {
    const command = new PutObjectCommand({ ...this.placeOf(key), Body: bytes });
    await this.request(key, bytes.length, (sending) => this.client.send(command, sending));
  }

  async beginUpload(key: string): Promise<Upload> {
    const begin = new CreateMultipartUploadCommand(this.placeOf(key));
    const { UploadId } = await this.request(key, 0, (sending) => this.client.send(begin, sending));
    const upload = { ...this.placeOf(key), UploadId };
    const parts: CompletedPart[] = [];
    return {
      putPart: async (number, bytes) => {
        const command = new UploadPartCommand({ ...upload, PartNumber: number + 1, Body: bytes });
        const { ETag } = await this.request(key, bytes.length, (sending) =>
          this.client.send(command, sending),
        );
        parts[number] = { PartNumber: number + 1, ETag };
      },
      complete: async () => {
        const command = new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts: parts } });
        // Some servers copy the parts together before they answer.
        const bytes = (parts.length * this.partBytes) / 64;
        await this.request(key, bytes, (sending) => this.client.send(command, sending));
      },
    };
  }

  async abortUploads(key: string): Promise<void> {
    const { Bucket, Key } = this.placeOf(key);
    const listing = new ListMultipartUploadsCommand({ Bucket, Prefix: Key });
    const { Uploads = [] } = await this.request(key, 0, (sending) => this.client.send(listing, sending));
    for (const { UploadId } of Uploads.filter((upload) => upload.Key === Key)) {
      const command = new AbortMultipartUploadCommand({ Bucket, Key, UploadId });
      await this.request(key, 0, (sending) => unless('NoSuchUpload', this.client.send(command, sending)));
    }
  }

  async get(key: string, range?: ByteRange): Promise<Buffer> {
    const Range = range && `bytes=${range.start}-${range.end - 1}`;
    const command = new GetObjectCommand({ ...this.placeOf(key), Range });
    return this.request(key, range ? range.end - range.start : 0, async (sending) => {
      const reply = await unless('InvalidRange', this.client.send(command, sending));
      return reply ? collect(reply.Body as Readable) : Buffer.alloc(0);
    });
  }

  async list(prefix: string, after?: string): Promise<StoredObject[]> {
    const query = { Bucket: this.bucket, Prefix: this.root + prefix, MaxKeys: LISTING_LENGTH };
    let from: { StartAfter?: string; ContinuationToken?: string } = after
      ? { StartAfter: this.root + after }
      : {};
    for (;;) {
      const command = new ListObjectsV2Command({ ...query, ...from });
      const page = await this.request(prefix, 0, (sending) => this.client.send(command, sending));
      const objects = (page.Contents ?? []).map(({ Key = '', Size = 0, LastModified }) => ({
        key: Key.slice(this.root.length),
        bytes: Size,
        storedAt: LastModified?.getTime() ?? 0,
      }));
      // Among many deleted versions, a page can be empty and not the last.
      if (objects.length > 0 || !page.NextContinuationToken) return objects;
      from = { ContinuationToken: page.NextContinuationToken };
    }
  }

  async delete(key: string): Promise<void> {
    const command = new DeleteObjectCommand(this.placeOf(key));
    // Google's server minds a missing key, where Amazon's does not.
    await this.request(key, 0, (sending) => unless('NoSuchKey', this.client.send(command, sending)));
  }

  close(): void {
    this.closed = true;
    for (const request of this.underWay) request.abort(new Error('the store is closed'));
    this.client.destroy();
  }

  private placeOf(key: string): { Bucket: string; Key: string } {
    if (!this.takesAnyKey) checkKey(key);
    return { Bucket: this.bucket, Key: this.root + key };
  }

  /** The deadline covers all of it: finding credentials, connecting, and the reply's last byte. */
  private async request<T>(key: string, bytes: number, send: (sending: Sending) => Promise<T>): Promise<T> {
    const controller = new AbortController();
    const { signal } = controller;
    const limitMs = Math.ceil(this.patienceMs + bytes / SLOWEST_BYTES_PER_MS);
    const timer = setTimeout(() => controller.abort(new Error(`no answer within ${limitMs} ms`)), limitMs);
    const aborted = new Promise<never>((_, reject) =>
      signal.addEventListener('abort', () => reject(signal.reason)),
    );
    this.underWay.add(controller);
    try {
      if (this.closed) throw new Error('the store is closed');
      return await Promise.race([aborted, send({ abortSignal: signal })]);
    } catch (error) {
      throw s3Failure(objectUrl(this, key), error);
    } finally {
      clearTimeout(timer);
      this.underWay.delete(controller);
    }
  }
}

async function unless<T>(errorName: string, work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (isNamed(error, errorName)) return undefined;
    throw error;
  }
}

/** Node fails the stream if the connection ends before the stated length. */
async function collect(body: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks);
}
