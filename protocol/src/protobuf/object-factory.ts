export type ObjectFactory = () => Record<string, unknown>;

/**
 * Compiles an object literal with these properties. Copying a template instead adds them one at a time, which
 * costs more than all the rest of decoding. Only the tables' own names are compiled, and never any input.
 */
export function objectFactory(
  properties: readonly (readonly [name: string, value: unknown])[],
): ObjectFactory {
  const literal = properties.map(([name], index) => `${JSON.stringify(name)}: values[${index}]`).join(', ');
  const bind = new Function('values', `return () => ({ ${literal} });`);
  return bind(properties.map(([, value]) => value));
}
