import { token } from '../session/token.ts';

const TIMEOUT_MS = 30_000;

/** The API's refusal, or one of the browser's own: `UNREACHABLE`, `UNADDRESSABLE`. */
export class ApiError extends Error {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

interface RequestOptions {
  /** With one, it is a POST. */
  readonly body?: object;
  readonly signal?: AbortSignal;
}

/** The address is relative to the page, so a proxy may put the broker under a path. */
export async function request<Result>(path: string, { body, signal }: RequestOptions = {}): Promise<Result> {
  checkAddressable(path);
  const given = token.get();
  let response: Response;
  let text: string;
  try {
    response = await fetch(`api/v1${path}`, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: given === undefined ? {} : { authorization: `Bearer ${given}` },
      cache: 'no-store',
      redirect: 'error',
      signal: AbortSignal.any([AbortSignal.timeout(TIMEOUT_MS), ...(signal ? [signal] : [])]),
    });
    text = await response.text();
  } catch {
    const doubt = body ? ', so this may or may not have been done' : '';
    throw new ApiError('UNREACHABLE', `no answer came from the broker${doubt}`);
  }
  if (!response.headers.has('varve-api')) {
    throw new ApiError(
      'UNREACHABLE',
      `the answer, with status ${response.status}, is not from a running broker`,
    );
  }
  const result = text === '' ? undefined : JSON.parse(text);
  if (response.ok) return result;
  if (result.code === 'NOT_AUTHENTICATED') token.refused(given, result.reason);
  throw new ApiError(result.code, result.reason);
}

/** A browser takes `.` and `..` for steps however they are encoded, so the request would reach something else. */
function checkAddressable(path: string): void {
  const [segments = ''] = path.split('?', 1);
  if (!segments.split('/').some((segment) => segment === '.' || segment === '..')) return;
  throw new ApiError(
    'UNADDRESSABLE',
    'a browser cannot ask about the names "." and ".."; use curl --path-as-is',
  );
}
