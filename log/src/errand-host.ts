import type { Runtime } from '@varve/runtime';
import type { Errand } from './errand.ts';
import type { LogContext } from './log-context.ts';
import type { LogSettings } from './log-settings.ts';
import type { Background } from './segments/segment-index.ts';
import type { TopicSchema } from './table/parquet/plan.ts';

/** What all background work needs of its partition. */
export interface ErrandHost {
  readonly context: LogContext;
  readonly key: string;
  /** Where its objects go, within the cluster's part of the store. */
  readonly objectFolder: string;
  readonly background: Background | undefined;
  /** Those that its topic has now, oldest first. */
  readonly schemas: (() => Promise<TopicSchema[]>) | undefined;
  settings(): LogSettings;
  /** A commit has failed, so what is in memory may no longer be what is stored. */
  failed(error: Error): void;
}

/** Its logger names the partition in every line. */
export function runtimeFor({ context: { runtime }, key }: ErrandHost): Runtime {
  return { ...runtime, logger: runtime.logger.child({ partitionKey: key }) };
}

/** Ends a step that is under way when its partition is unloaded, or fails. */
export function throwIfStopped({ isStopped }: Errand): void {
  if (isStopped) throw new Error('the partition is being unloaded');
}
