const MAX_SHOWN_LENGTH = 300;

/** Part of a schema, made short and printable. The end of a path is what names the field, so that is kept. */
export function show(value: unknown): string {
  const text = (JSON.stringify(value) ?? 'nothing').replace(/\p{Cc}/gu, '?');
  return text.length > MAX_SHOWN_LENGTH ? `…${text.slice(-MAX_SHOWN_LENGTH)}` : text;
}

export function placeOf(path: string): string {
  return path === '' ? 'the top-level type' : `field ${show(path)}`;
}

export function fieldPath(parent: string, name: string): string {
  return parent === '' ? name : `${parent}.${name}`;
}
