import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { text as readText } from 'node:stream/consumers';
import type { Abortable } from '../api/message.ts';
import { delay } from '../checks.ts';
import { ClientError, type ErrorCode, invalid } from '../errors.ts';
import type { AdminOptions } from './api.ts';

const DEFAULT_TIMEOUT_MS = 120_000;

const CODES = new Map<string, ErrorCode>([
  ['INVALID_NAME', 'INVALID_ARGUMENT'],
  ['TOO_LARGE', 'INVALID_ARGUMENT'],
  ['NOT_AUTHENTICATED', 'NOT_AUTHORIZED'],
  ['NOT_AUTHORIZED', 'NOT_AUTHORIZED'],
  ['TOO_MANY_CONNECTIONS', 'QUOTA_EXCEEDED'],
  ['TENANT_NOT_FOUND', 'NOT_FOUND'],
  ['NAMESPACE_NOT_FOUND', 'NOT_FOUND'],
  ['TOPIC_NOT_FOUND', 'NOT_FOUND'],
  ['SUBSCRIPTION_NOT_FOUND', 'NOT_FOUND'],
  ['GROUP_NOT_FOUND', 'NOT_FOUND'],
  ['CONNECTOR_NOT_FOUND', 'NOT_FOUND'],
  ['POLICY_NOT_FOUND', 'NOT_FOUND'],
  ['ALREADY_EXISTS', 'ALREADY_EXISTS'],
  ['NOT_EMPTY', 'IN_USE'],
  ['IN_USE', 'IN_USE'],
  ['TOPIC_TERMINATED', 'TOPIC_TERMINATED'],
  ['BACKLOG_FULL', 'QUOTA_EXCEEDED'],
  ['STORAGE_FULL', 'QUOTA_EXCEEDED'],
  ['OUTCOME_UNKNOWN', 'TIMEOUT'],
]);

/** The broker's own answer, which is the `cause` of the error that it leads to. */
export interface Refusal {
  readonly reason: string;
  readonly code: string;
}

interface Request extends Abortable {
  readonly query?: Readonly<Record<string, string | number | boolean | undefined>>;
  readonly body?: object;
}

/** Requests to `/api/v1`. None is retried, since some must not happen twice. */
export class AdminHttp {
  private readonly base: string;
  private readonly timeoutMs: number;

  constructor(
    url: string,
    private readonly options: AdminOptions,
  ) {
    const { timeoutMs = DEFAULT_TIMEOUT_MS, tls } = options;
    if (!/^https?:\/\/[^?#@]+$/i.test(url) || !URL.canParse(url)) {
      throw invalid("the URL must be a broker's HTTP address, such as http://localhost:8080");
    }
    if (tls && !/^https:/i.test(url)) throw invalid('the tls option needs an https:// URL');
    this.base = url.replace(/\/+$/, '');
    this.timeoutMs = delay('timeoutMs', timeoutMs, 1);
  }

  async call<Result>(method: string, path: string, request: Request): Promise<Result> {
    const { status, text, isBroker } = await this.exchange(method, path, request);
    // A request that is too large to be read never reaches the API.
    if (status === 431) throw invalid('a name is too long');
    if (!isBroker) {
      throw new ClientError('UNAVAILABLE', `${this.base} does not answer as a Varve broker (HTTP ${status})`);
    }
    const answer = text === '' ? undefined : JSON.parse(text);
    if (status < 300) return answer;
    const { code, reason }: Refusal = answer;
    const fallback = status < 500 ? 'NOT_ALLOWED' : 'UNAVAILABLE';
    throw new ClientError(CODES.get(code) ?? fallback, reason, { cause: answer });
  }

  private async exchange(
    method: string,
    path: string,
    { query = {}, body, signal }: Request,
  ): Promise<{ status: number; text: string; isBroker: boolean }> {
    const url = new URL(`${this.base}/api/v1${path}`);
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined) url.searchParams.set(key, String(value));
    }
    const content = body && jsonOf(body);
    const headers = {
      ...(await this.authorization()),
      ...(content && { 'content-type': 'application/json', 'content-length': Buffer.byteLength(content) }),
    };

    signal?.throwIfAborted();
    const request = new AbortController();
    const abort = (): void => request.abort();
    const timer = setTimeout(abort, this.timeoutMs);
    signal?.addEventListener('abort', abort);
    try {
      const send = url.protocol === 'https:' ? httpsRequest : httpRequest;
      const sent = send(url, { ...this.options.tls, method, headers, signal: request.signal });
      const [response] = (await once(sent.end(content), 'response')) as [IncomingMessage];
      // From here on the response has the same errors.
      sent.on('error', () => {});
      const isBroker = 'varve-api' in response.headers;
      if (!isBroker) response.destroy();
      return { status: response.statusCode ?? 0, text: isBroker ? await readText(response) : '', isBroker };
    } catch (cause) {
      signal?.throwIfAborted();
      if (request.signal.aborted) {
        throw new ClientError('TIMEOUT', `${this.base} gave no answer within ${this.timeoutMs} ms`);
      }
      throw new ClientError('UNAVAILABLE', `cannot reach a broker at ${this.base} (${rootOf(cause)})`, {
        cause,
      });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
    }
  }

  private async authorization(): Promise<{ authorization?: string }> {
    const { token } = this.options;
    const secret = (typeof token === 'function' ? await token() : token)?.trim();
    if (!secret) return {};
    if (/^[!-~]+$/.test(secret)) return { authorization: `Bearer ${secret}` };
    throw invalid('the token has spaces or characters that no token has');
  }
}

/** JSON would write NaN and Infinity as null, which takes a setting away. */
function jsonOf(body: object): string {
  return JSON.stringify(body, (key, value) => {
    if (typeof value !== 'number' || Number.isFinite(value)) return value;
    throw invalid(`${key} must be a finite number, not ${value}`);
  });
}

/** A name with several addresses fails with an error for each. */
function rootOf(error: unknown): string {
  if (error instanceof AggregateError) return rootOf(error.errors[0]);
  if (!(error instanceof Error)) return String(error);
  return error.cause ? rootOf(error.cause) : error.message.trim();
}
