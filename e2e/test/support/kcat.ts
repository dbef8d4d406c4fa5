import { kcatProgram, TetheredProcess } from '@varve/testing';

const program = await kcatProgram();

/** Resolves to all that it printed, and rejects with that if it fails. A later `-b` replaces `servers`. */
export async function runKcat(servers, ...args) {
  const child = new TetheredProcess(program, ['-b', servers, ...args]);
  let printed = '';
  child.follow((text) => {
    printed += text;
  });
  const { code } = await child.exited;
  if (code === 0) return printed;
  throw new Error(`kcat ${args.join(' ')} ended with ${code}:\n${printed}`);
}
