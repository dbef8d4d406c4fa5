import { performance } from 'node:perf_hooks';
import type { Teardown } from '@varve/runtime';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';

const DELAY_PROBE_MS = 250;
/** From a fast fsync to a stall. */
const BUCKETS_SECONDS = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

export type Labels = Readonly<Record<string, string>>;
export type Samples = number | readonly (readonly [Labels, number])[];

/** One process's metrics. Only durations cost anything between scrapes: the rest are read when they are asked for. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly preparations: (() => Promise<void>)[] = [];

  constructor(teardown: Teardown) {
    this.counter('process_cpu_seconds_total', 'CPU time used.', () => {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1e6;
    });
    this.gauge('process_resident_memory_bytes', 'Resident memory.', () => process.memoryUsage.rss());
    this.watchEventLoop(teardown);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  /** In Prometheus's text format. */
  async scrape(): Promise<string> {
    await Promise.all(this.preparations.map((prepare) => prepare()));
    return this.registry.metrics();
  }

  beforeScrape(prepare: () => Promise<void>): void {
    this.preparations.push(prepare);
  }

  counter(name: string, help: string, read: () => Samples, labelNames: readonly string[] = []): void {
    const collect = (): void => {
      const samples = read();
      counter.reset();
      if (typeof samples === 'number') counter.inc(samples);
      else for (const [labels, total] of samples) counter.inc(labels, total);
    };
    const counter = new Counter({ name, help, labelNames, collect, registers: [this.registry] });
  }

  /** Returns the function that adds to one of its series. */
  tally(name: string, help: string, labelNames: readonly string[]): (labels: Labels, amount: number) => void {
    const counter = new Counter({ name, help, labelNames, registers: [this.registry] });
    return (labels, amount) => counter.inc(labels, amount);
  }

  /** A series that `read` no longer gives is gone, so none piles up. */
  gauge(name: string, help: string, read: () => Samples, labelNames: readonly string[] = []): void {
    const collect = (): void => {
      const samples = read();
      gauge.reset();
      if (typeof samples === 'number') gauge.set(samples);
      else for (const [labels, value] of samples) gauge.set(labels, value);
    };
    const gauge = new Gauge({ name, help, labelNames, collect, registers: [this.registry] });
  }

  /** Returns the function that records one, in milliseconds. */
  duration(
    name: string,
    help: string,
    labelNames: readonly string[] = [],
  ): (elapsedMs: number, labels?: Labels) => void {
    const histogram = new Histogram({
      name,
      help,
      labelNames,
      buckets: BUCKETS_SECONDS,
      registers: [this.registry],
    });
    return (elapsedMs, labels) =>
      labels ? histogram.observe(labels, elapsedMs / 1000) : histogram.observe(elapsedMs / 1000);
  }

  /** Node's own monitor wakes a hundred times a second, and its percentiles cannot be added up. */
  private watchEventLoop(teardown: Teardown): void {
    const record = this.duration(
      'varve_event_loop_delay_seconds',
      'How late a timer fires, four times a second.',
    );
    let lastMs = performance.now();
    const probe = setInterval(() => {
      const nowMs = performance.now();
      record(Math.max(0, nowMs - lastMs - DELAY_PROBE_MS));
      lastMs = nowMs;
    }, DELAY_PROBE_MS).unref();
    teardown.add(() => clearInterval(probe));
  }
}
