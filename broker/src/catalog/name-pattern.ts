import { toError } from '@varve/runtime';
import { quote } from './names.ts';

export const MAX_PATTERN_LENGTH = 512;
/** Matching takes at most this many steps for each character of a name. */
const MAX_PATTERN_INSTRUCTIONS = 1000;

export type NameFilter = (name: string) => boolean;

/**
 * A client's regular expression, which must match the whole of a name.
 * @param expression what to compile, if that is only a part of the pattern
 */
export async function compilePattern(
  pattern: string,
  refusal: (message: string) => Error,
  expression = pattern,
): Promise<NameFilter> {
  const refuse = (problem: string): Error =>
    refusal(`the broker cannot match the pattern ${quote(pattern)}: ${problem}`);
  if (pattern.length > MAX_PATTERN_LENGTH) throw refuse(`it has more than ${MAX_PATTERN_LENGTH} characters`);
  const { RE2JS } = await import('re2js');
  let compiled: InstanceType<typeof RE2JS>;
  try {
    compiled = RE2JS.compile(expression);
  } catch (error) {
    throw refuse(quote(toError(error).message));
  }
  if (compiled.programSize() > MAX_PATTERN_INSTRUCTIONS) {
    throw refuse(`it compiles to more than ${MAX_PATTERN_INSTRUCTIONS} instructions`);
  }
  // A matcher runs the engine that keeps no cache of states, whose size would depend on the pattern.
  return (name) => compiled.matcher(name).matches();
}
