import { keepPreviousData, QueryClient, type UseQueryResult, useQuery } from '@tanstack/preact-query';
import { ApiError, request } from './request.ts';

/** How long after one answer the next is asked for. A hidden tab asks for nothing. */
export const PACE_MS = { live: 2000, medium: 5000, slow: 10_000, rare: 30_000 };

const LASTING_REFUSALS = [
  'NOT_AUTHENTICATED',
  'NOT_AUTHORIZED',
  'NOT_ALLOWED',
  'INVALID_NAME',
  'UNADDRESSABLE',
];

/** It holds only the answers that the page is showing. */
export const answers = new QueryClient({
  defaultOptions: {
    queries: {
      gcTime: 0,
      retry: false,
      refetchOnWindowFocus: false,
      structuralSharing: false,
      // A broker on this machine is there whether or not the browser is online.
      networkMode: 'always',
    },
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

export type Answer<Result> = UseQueryResult<Result, Error>;

interface ApiOptions<Result> {
  /** It may depend on the last answer. */
  readonly everyMs?: number | ((last: Result | undefined) => number);
  /** Shows the answer for the last path until that for this one comes. */
  readonly keepsLast?: boolean;
}

export function useApi<Result>(
  path: string,
  { everyMs, keepsLast }: ApiOptions<Result> = {},
): Answer<Result> {
  return useQuery<Result, Error>({
    queryKey: [path],
    queryFn: ({ signal }) => request<Result>(path, { signal }),
    refetchInterval({ state }) {
      if (everyMs === undefined || isLasting(state.error)) return false;
      return typeof everyMs === 'number' ? everyMs : everyMs(state.data);
    },
    placeholderData: keepsLast ? keepPreviousData : undefined,
  });
}

/** Each partition is a question to its owner, so a wide topic is asked about less often. */
export function paceFor(partitions: number): number {
  return partitions > 64 ? PACE_MS.slow : PACE_MS.live;
}

/** The last answer outlasts an outage, but not the news that its subject is gone or forbidden. */
export function standing<Result>({ data, error }: Answer<Result>): Result | undefined {
  return isLasting(error) || isMissing(error) ? undefined : data;
}

export function isMissing(error: Error | null): boolean {
  return error instanceof ApiError && error.code.endsWith('_NOT_FOUND');
}

export function isLasting(error: Error | null): boolean {
  return error instanceof ApiError && LASTING_REFUSALS.includes(error.code);
}

export function isForbidden(error: Error | null): boolean {
  return error instanceof ApiError && error.code === 'NOT_AUTHORIZED';
}
