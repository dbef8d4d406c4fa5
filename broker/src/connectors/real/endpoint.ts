import { toError } from '@varve/runtime';

/** For connecting, and for each answer. */
export const PATIENCE_MS = 10_000;

/** For a wait that the libraries put no limit on. */
export function answerTo<T>(work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error('it does not answer')), PATIENCE_MS);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** The parts of a connector's URL. */
export class Endpoint {
  readonly url: URL;
  /** With no brackets. */
  readonly host: string;
  readonly user: string | undefined;
  readonly password: string | undefined;

  constructor(
    private readonly system: string,
    text: string,
  ) {
    this.url = new URL(text);
    this.host = this.url.hostname.replace(/^\[(.*)\]$/, '$1');
    this.user = unescaped(this.url.username);
    this.password = unescaped(this.url.password);
  }

  /** Has a failure say where it came from. */
  async naming<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      const { message } = toError(thrown instanceof AggregateError ? thrown.errors[0] : thrown);
      throw new Error(`${this.system} at ${this.url.host}: ${message}`);
    }
  }
}

/** A percent sign that begins no escape stands for itself. */
function unescaped(part: string): string | undefined {
  try {
    return decodeURIComponent(part) || undefined;
  } catch {
    return part;
  }
}
