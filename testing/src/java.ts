import { readFile } from 'node:fs/promises';
import { delimiter } from 'node:path';
import { cached } from './cache.ts';
import { runOrFail } from './commands.ts';

/** For a JVM whose start matters more than its top speed. */
export const QUICK_JVM_FLAGS = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];

/** A warning is an error, unless it is about the libraries' manifests. */
const COMPILER_FLAGS = ['--release', '17', '-Xlint:all,-path', '-Werror', '-proc:none'];

/** Resolves to a class path of the sources and their libraries. The same sources are compiled only once. */
export async function compileJava(sources: readonly string[], libraries: string): Promise<string> {
  const texts = await Promise.all([...sources].sort().map((path) => readFile(path, 'utf8')));
  const classes = await cached('javac', [...COMPILER_FLAGS, libraries, ...texts], (directory) => {
    const jvmFlags = QUICK_JVM_FLAGS.map((flag) => `-J${flag}`);
    const args = [...jvmFlags, ...COMPILER_FLAGS, '-cp', libraries, '-d', directory, ...sources];
    return runOrFail(
      { program: 'javac', args },
      'javac failed',
      'install a JDK of version 17 or later, or see the cause of this error',
    );
  });
  return [classes, libraries].join(delimiter);
}
