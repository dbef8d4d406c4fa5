import { request } from '../../api/request.ts';
import type { MessagePage, Offsets } from '../../api/views.ts';
import { queryOf } from '../../route.ts';

export const MESSAGES_IN_PAGE = 25;

/** @param path is that of one partition */
export function readMessages(
  path: string,
  range: { readonly from: string | number; readonly limit: number },
  signal: AbortSignal,
): Promise<MessagePage> {
  return request(`${path}/messages${queryOf({ ...range, decode: true })}`, { signal });
}

/** With no position, the last page. */
export async function readPage(
  path: string,
  position: string | number | undefined,
  signal: AbortSignal,
): Promise<MessagePage & Offsets> {
  const [{ startOffset, endOffset }] = await request<[Offsets]>(`${path}/offsets`, { signal });
  const from = position ?? Math.max(startOffset, endOffset - MESSAGES_IN_PAGE);
  const page = await readMessages(path, { from, limit: MESSAGES_IN_PAGE }, signal);
  return { ...page, startOffset, endOffset: Math.max(endOffset, page.nextOffset) };
}
