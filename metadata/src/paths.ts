/**
 * Turns any text into one path segment, reversibly. Users' names must pass through it, so that none can
 * reach another node or hold a character that ZooKeeper refuses.
 */
export function encodeName(name: string): string {
  return encodeURIComponent(name).replaceAll('.', '%2E');
}

export function decodeName(segment: string): string {
  return decodeURIComponent(segment);
}

/** Spreads numbered nodes over two levels of folders, so that no listing outgrows a reply. */
export function numberedPath(folder: string, id: number): string {
  return `${folder}/${Math.floor(id / 1e8)}/${Math.floor(id / 1e4) % 1e4}/${id}`;
}
