/** The registry of any namespace lies under this. That of `public/default` is at the root too. */
export const NAMESPACE_PREFIX = '/registry/:tenant/:namespace';

/** The first part of each path of Confluent's API, supported or not. */
export const RESOURCES = [
  'subjects',
  'schemas',
  'compatibility',
  'config',
  'mode',
  'contexts',
  'exporters',
  'associations',
  'dek-registry',
];

export function isRegistryUrl(url: string): boolean {
  const [, first = ''] = url.split(/[/?]/, 2);
  return first === 'registry' || RESOURCES.includes(first);
}
