export interface StoredText {
  get(): string | undefined;
  set(text: string | undefined): void;
}

/** A browser may forbid storage, and then the text lasts as long as the page. */
export function storedText(area: 'localStorage' | 'sessionStorage', key: string): StoredText {
  const unlessForbidden = <T>(use: (storage: Storage) => T): T | undefined => {
    try {
      return use(window[area]);
    } catch {
      return undefined;
    }
  };
  let current = unlessForbidden((storage) => storage.getItem(key)) ?? undefined;
  return {
    get: () => current,
    set(text): void {
      current = text;
      unlessForbidden((storage) =>
        text === undefined ? storage.removeItem(key) : storage.setItem(key, text),
      );
    },
  };
}
