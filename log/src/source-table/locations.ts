const FILE = /^(?:file:(?:\/\/)?)?(\/(?!\/).*)$/s;
const S3 = /^s3[an]?:\/\/([a-z0-9][a-z0-9._-]{1,220}[a-z0-9])(\/.*)?$/s;
const HTTP = /^https?:\/\//;
/** A server may decode these, or cut at them, and then find another path than the one that was allowed. */
const HTTP_DISGUISES = /%(2e|2f|5c|25)|[;?#@\s]/i;
const MAX_LOCATION_BYTES = 2048;

/**
 * One spelling for each place, with no slash at the end. Nothing for what is no place, or could lead out of its folder.
 * As in Iceberg, the path of a file is literal: `%2F` is three characters of a name.
 */
export function plainLocation(given: string): string | undefined {
  const climbs = given.split('/').some((part) => part === '.' || part === '..');
  if (climbs || /[\p{Cc}\\]/u.test(given) || Buffer.byteLength(given) > MAX_LOCATION_BYTES) return undefined;
  if (HTTP.test(given)) return plainHttpUrl(given);
  const [, bucket, key = ''] = S3.exec(given) ?? [];
  if (bucket) return `s3://${bucket}${withoutLastSlashes(key)}`;
  const [, path] = FILE.exec(given) ?? [];
  return path === undefined ? undefined : `file://${withoutLastSlashes(path)}`;
}

export function isCatalogUrl(location: string): boolean {
  return HTTP.test(location);
}

/** Both are plain. A prefix ends at a slash, so `s3://lake/a` does not cover `s3://lake/ab`. */
export function isWithin(location: string, prefix: string): boolean {
  return location === prefix || location.startsWith(`${prefix}/`);
}

function plainHttpUrl(given: string): string | undefined {
  if (HTTP_DISGUISES.test(given) || !URL.canParse(given)) return undefined;
  const { origin, pathname } = new URL(given);
  return origin + withoutLastSlashes(pathname);
}

function withoutLastSlashes(path: string): string {
  return path.replace(/\/+$/, '');
}
