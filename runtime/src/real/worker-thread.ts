import { parentPort, Worker } from 'node:worker_threads';
import { type Deferred, deferred } from '../deferred.ts';
import { invariant, toError } from '../errors.ts';
import { TransientMap } from '../transient-map.ts';
import { callerOf, type Job, type JobMethods, type RunningJob, type Workers } from '../workers.ts';
import { DeadBuffers } from './dead-buffers.ts';

/** A thread takes tens of milliseconds to start, so it waits this long for another job. */
const LINGER_MS = 5000;
const LEAST_YOUNG_GENERATION_MIB = 12;

type Request =
  | { readonly kind: 'start'; readonly jobId: number; readonly name: string }
  | { readonly kind: 'end'; readonly jobId: number }
  | { readonly kind: 'call'; readonly jobId: number; callId: number; name: string; argument: unknown };

interface Reply {
  readonly callId: number;
  readonly result?: unknown;
  readonly failure?: string;
}

/** Runs jobs on one thread, which exists only while it is used. */
export class WorkerThread implements Workers {
  private thread: Thread | undefined;

  /**
   * @param entry a module that calls `serveJobs`
   * @param youngGenerationMiB more for jobs that make many objects, and keep them for a while
   */
  constructor(
    private readonly entry: URL,
    private readonly youngGenerationMiB = 0,
  ) {}

  start<Methods extends JobMethods<Methods>>({ name }: Job<Methods>): RunningJob<Methods> {
    if (!this.thread || this.thread.failure) this.thread = new Thread(this.entry, this.youngGenerationMiB);
    return this.thread.start(name) as RunningJob<Methods>;
  }

  async close(): Promise<void> {
    await this.thread?.stop(new Error('the worker thread has been closed'));
  }
}

/** To be called by a worker thread's entry module. */
export function serveJobs(jobs: readonly { readonly name: string; create(): object }[]): void {
  const port = parentPort;
  invariant(port, 'jobs are served in a worker thread');
  const callers = new Map<number, ReturnType<typeof callerOf>>();
  const dead = new DeadBuffers();
  port.on('message', (request: Request) => {
    if (request.kind === 'end') return void callers.delete(request.jobId);
    if (request.kind === 'start') {
      const job = jobs.find(({ name }) => name === request.name);
      invariant(job, `the worker thread has the job ${request.name}`);
      return void callers.set(request.jobId, callerOf(job.create()));
    }
    const { jobId, callId, name, argument } = request;
    dead.noteHandled(argument);
    const called = callers.get(jobId)?.(name, argument) ?? Promise.reject(new Error('the job has ended'));
    called.then(
      (result) => port.postMessage({ callId, result } satisfies Reply),
      (error: unknown) => port.postMessage({ callId, failure: toError(error).message } satisfies Reply),
    );
  });
}

class Thread {
  failure: Error | undefined;
  private readonly worker: Worker;
  private readonly calls = new TransientMap<number, Deferred<unknown>>();
  private readonly jobIds = new Set<number>();
  private readonly dead = new DeadBuffers();
  private lingering: NodeJS.Timeout | undefined;
  private nextId = 0;

  constructor(entry: URL, youngGenerationMiB: number) {
    // The flags of a program that embeds Varve, such as --eval, are not meant for this thread.
    const resourceLimits = {
      maxYoungGenerationSizeMb: Math.max(youngGenerationMiB, LEAST_YOUNG_GENERATION_MIB),
    };
    this.worker = new Worker(entry, { execArgv: [], resourceLimits });
    this.worker.on('message', (reply: Reply) => this.settle(reply));
    this.worker.on('error', (cause) => this.fail(new Error(`the worker thread failed: ${cause.message}`)));
    this.worker.on('exit', (code) => this.fail(new Error(`the worker thread exited with ${code}`)));
  }

  start(name: string): { call(name: string, argument: unknown): Promise<unknown>; end(): void } {
    const jobId = this.nextId++;
    clearTimeout(this.lingering);
    this.jobIds.add(jobId);
    this.worker.ref();
    this.send({ kind: 'start', jobId, name });
    return { call: (method, argument) => this.call(jobId, method, argument), end: () => this.end(jobId) };
  }

  async stop(cause: Error): Promise<void> {
    this.fail(cause);
    await this.worker.terminate();
  }

  private call(jobId: number, name: string, argument: unknown): Promise<unknown> {
    if (this.failure) return Promise.reject(this.failure);
    const callId = this.nextId++;
    const reply = deferred<unknown>();
    this.send({ kind: 'call', jobId, callId, name, argument });
    this.calls.set(callId, reply);
    this.dead.noteHandled(argument);
    return reply.promise;
  }

  private end(jobId: number): void {
    if (!this.jobIds.delete(jobId) || this.failure) return;
    this.send({ kind: 'end', jobId });
    if (this.jobIds.size > 0) return;
    this.worker.unref();
    this.lingering = setTimeout(() => void this.stop(new Error('the job has ended')), LINGER_MS).unref();
  }

  private send(request: Request): void {
    this.worker.postMessage(request);
  }

  private settle({ callId, result, failure }: Reply): void {
    const reply = this.calls.take(callId);
    if (failure === undefined) reply?.resolve(result);
    else reply?.reject(new Error(failure));
  }

  private fail(cause: Error): void {
    this.failure ??= cause;
    clearTimeout(this.lingering);
    for (const reply of this.calls.takeAll()) reply.reject(this.failure);
  }
}
