import { useEffect, useState } from 'preact/hooks';

export type Params = Readonly<Record<string, string | undefined>>;

/** An address is `#/PAGE?PARAMS`. Names go in the parameters, where any character is safe. */
export interface Route {
  readonly page: string;
  readonly params: Params;
}

export function linkTo(page: string, params: Params = {}): string {
  const query = queryOf(params);
  return `#/${page}${query}`;
}

/** With its question mark. Empty parameters are left out. */
export function queryOf(params: Readonly<Record<string, string | number | boolean | undefined>>): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined && value !== '') query.set(name, String(value));
  }
  return query.size > 0 ? `?${query}` : '';
}

export function goTo(page: string, params: Params): void {
  location.hash = linkTo(page, params);
}

/** For what changes as somebody types, and so is no step in the browser's history. */
export function replaceWith(page: string, params: Params): void {
  location.replace(linkTo(page, params));
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener('hashchange', follow);
    follow();
    return () => removeEventListener('hashchange', follow);
  }, []);
  return routeOf(hash);
}

export function routeOf(hash: string): Route {
  const [, page, query] = /^#\/([^?]*)\??(.*)$/s.exec(hash) ?? [];
  return { page: page || 'cluster', params: Object.fromEntries(new URLSearchParams(query)) };
}
