import type { ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import type { ReportedHookContext, Reporter, TestCase, TestModule } from 'vitest/node';

/**
 * Fails the run, naming the file, when one stays silent for longer than its timeouts allow. Those are timers
 * of the file's own process, so they never fire if it is deadlocked or spinning.
 */
export class FrozenFileWatch implements Reporter {
  private readonly deadlines = new Map<string, NodeJS.Timeout>();
  /** Vitest only asks its workers to end, which a frozen one never hears. */
  private readonly workers: ChildProcess[] = [];

  constructor(private readonly graceMs: number) {}

  onInit(): void {
    subscribe('child_process', (event) => this.workers.push((event as { process: ChildProcess }).process));
  }

  onTestModuleQueued(file: TestModule): void {
    this.watch(file);
  }

  onHookStart({ entity }: ReportedHookContext): void {
    this.heardFrom(entity.type === 'module' ? entity : entity.module);
  }

  onTestCaseResult({ module }: TestCase): void {
    this.heardFrom(module);
  }

  onTestModuleEnd({ id }: TestModule): void {
    clearTimeout(this.deadlines.get(id));
    this.deadlines.delete(id);
  }

  /** Vitest handles a file's reports concurrently, so one can come after its end. */
  private heardFrom(file: TestModule): void {
    if (this.deadlines.has(file.id)) this.watch(file);
  }

  private watch({ id, project, relativeModuleId }: TestModule): void {
    const limitMs = project.config.testTimeout + project.config.hookTimeout + this.graceMs;
    const giveUp = (): void => {
      console.error(`FAIL ${relativeModuleId} is frozen: it has reported nothing for ${limitMs / 1000} s`);
      for (const worker of this.workers) worker.kill('SIGKILL');
      process.exit(1);
    };
    clearTimeout(this.deadlines.get(id));
    this.deadlines.set(id, setTimeout(giveUp, limitMs).unref());
  }
}
