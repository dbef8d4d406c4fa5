import type { PartitionStats } from '@varve/client/views';
import { request } from '../../api/request.ts';
import type { MessagePage } from '../../api/views.ts';
import { queryOf } from '../../route.ts';

export const MESSAGES_IN_PAGE = 25;

type Bounds = Pick<PartitionStats, 'startOffset' | 'endOffset'>;

/** @param path is that of one partition */
export function readMessages(path: string, from: string | number, signal: AbortSignal): Promise<MessagePage> {
  return request(`${path}/messages${queryOf({ from, limit: MESSAGES_IN_PAGE, decode: true })}`, { signal });
}

/** With no position, the last page. */
export async function readPage(
  path: string,
  from: string | number | undefined,
  signal: AbortSignal,
): Promise<MessagePage & Bounds> {
  const [{ startOffset, endOffset }] = await request<[Bounds]>(`${path}/stats`, { signal });
  const page = await readMessages(path, from ?? Math.max(startOffset, endOffset - MESSAGES_IN_PAGE), signal);
  return { ...page, startOffset, endOffset: Math.max(endOffset, page.nextOffset) };
}
