import { fileURLToPath } from 'node:url';
import { npmProjectWith, TetheredProcess } from '@varve/testing';
import type { LocalCluster } from '../cluster/local-cluster.ts';
import { javaArguments } from './java.ts';
import { pythonWithClient, pythonWithKafkaClient } from './python.ts';

export type PeerKind = 'java' | 'librdkafka' | 'kafkajs' | 'pulsar';

export interface PeerOptions {
  readonly topic: string;
  readonly zone: string;
  /** How long a Kafka fetch may wait. */
  readonly waitMs: number;
}

const sourceOf = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/**
 * An official client that names its zone, and reads a topic of one partition from its start. From each record `go` to
 * the next `stop` it also writes `KIND-0`, `KIND-1` and so on, idempotently. It tells of all that in lines of output.
 */
export class ZonedPeer {
  private text = '';

  private constructor(
    readonly kind: PeerKind,
    readonly process: TetheredProcess,
  ) {
    process.follow((text) => {
      this.text += text;
    });
  }

  static async start(kind: PeerKind, cluster: LocalCluster, options: PeerOptions): Promise<ZonedPeer> {
    const { topic, zone, waitMs } = options;
    const given =
      kind === 'pulsar'
        ? [cluster.serviceUrl, topic, zone]
        : [cluster.kafkaServers, topic, zone, String(waitMs)];
    return new ZonedPeer(kind, await launch(kind, given));
  }

  /** As `OFFSET VALUE`. */
  get read(): string[] {
    return this.linesAfter('read ');
  }

  /** For each `stop`, how many it had written by then. All of them have been answered. */
  get sent(): number[] {
    return this.linesAfter('sent ').map(Number);
  }

  get fetches(): number {
    return this.linesAfter('fetched').length;
  }

  /** What its application was told of. */
  get failures(): string[] {
    return [...this.linesAfter('failed '), ...(this.process.running ? [] : [this.process.output])];
  }

  private linesAfter(start: string): string[] {
    const whole = this.text.split('\n').slice(0, -1);
    return whole.filter((line) => line.startsWith(start)).map((line) => line.slice(start.length));
  }
}

/** One of Pulsar's clients, which prints `left TYPE` and what it has not acknowledged, for each type of subscription. */
export function trySubscriptions(
  language: 'java' | 'python',
  url: string,
  topic: string,
  zone: string,
): Promise<TetheredProcess> {
  return launch(`${language}Subscriptions`, [url, topic, zone]);
}

const COMMANDS = {
  java: async () => ['java', ...(await javaArguments('zoned.ZonedPeer'))],
  librdkafka: async () => [(await pythonWithKafkaClient()).python, '-u', sourceOf('python/zoned_kafka.py')],
  kafkajs: async () => [
    process.execPath,
    sourceOf('javascript/zoned-peer.js'),
    await npmProjectWith('kafkajs@2.2.4'),
  ],
  pulsar: () => pulsarInPython('peer'),
  javaSubscriptions: async () => ['java', ...(await javaArguments('zoned.ZonedSubscriptions'))],
  pythonSubscriptions: () => pulsarInPython('subscriptions'),
};

async function pulsarInPython(job: string): Promise<string[]> {
  return [(await pythonWithClient()).python, '-u', sourceOf('python/zoned_pulsar.py'), job];
}

async function launch(name: keyof typeof COMMANDS, given: readonly string[]): Promise<TetheredProcess> {
  const [program = '', ...args] = await COMMANDS[name]();
  return new TetheredProcess(program, [...args, ...given]);
}
