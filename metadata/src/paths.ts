/** No other name is encoded as a bare `%`, and a segment cannot be empty. */
const EMPTY_NAME = '%';
const NEEDS_NO_ESCAPE = /^[\w-]+$/;
/** Half of a UTF-16 pair has no UTF-8 form, so it is spelled as its code unit: `%uD83D`. */
const LONE_SURROGATE = /(\p{Surrogate})/u;
const ENCODED_SURROGATE = /(%u[0-9A-F]{4})/;

/**
 * Turns any text into one path segment, reversibly. Users' names must pass through it, so that none can
 * reach another node or hold a character that ZooKeeper refuses.
 */
export function encodeName(name: string): string {
  if (NEEDS_NO_ESCAPE.test(name)) return name;
  if (name === '') return EMPTY_NAME;
  return name.split(LONE_SURROGATE).map(encodePiece).join('');
}

export function decodeName(segment: string): string {
  if (NEEDS_NO_ESCAPE.test(segment)) return segment;
  if (segment === EMPTY_NAME) return '';
  return segment.split(ENCODED_SURROGATE).map(decodePiece).join('');
}

function encodePiece(piece: string): string {
  if (LONE_SURROGATE.test(piece)) return `%u${piece.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(piece).replaceAll('.', '%2E');
}

function decodePiece(piece: string): string {
  if (ENCODED_SURROGATE.test(piece)) return String.fromCharCode(Number.parseInt(piece.slice(2), 16));
  return decodeURIComponent(piece);
}

/** Spreads numbered nodes over two levels of folders, so that no listing outgrows a reply. */
export function numberedPath(folder: string, id: number): string {
  return `${folder}/${Math.floor(id / 1e8)}/${Math.floor(id / 1e4) % 1e4}/${id}`;
}
