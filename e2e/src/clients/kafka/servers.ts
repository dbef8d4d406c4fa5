import { connect, createAdmin } from '@varve/client';
import { ApacheKafka, type TetheredProcess } from '@varve/testing';
import { Security } from '../../cluster/security.ts';
import { Standalone } from '../../standalone.ts';
import { SUPER_USER, TokenSigner } from '../../token-signer.ts';
import { launchVarve } from '../../varve-process.ts';
import { errorsIn } from '../logged-errors.ts';

/** With `VARVE_TEST_BROKER=kafka` the scenarios meet Apache Kafka instead, which checks the scenarios themselves. */
const MEETS_APACHE_KAFKA = process.env.VARVE_TEST_BROKER === 'kafka';

/** On the secure server, this role may produce and consume in both of these namespaces. */
export const GRANTED_ROLE = 'app';
export const OTHER_NAMESPACE = 'public/other';

interface KafkaServer {
  readonly kafkaAddress: string;
  readonly process: { readonly child: TetheredProcess };
  restart(): Promise<void>;
  kill(): Promise<void>;
}

export interface SecureAddress {
  readonly address: string;
  readonly authorityFile: string;
}

/** The servers that one Kafka client's scenarios meet. Each starts when it is first asked for. */
export class KafkaServers {
  readonly signer = new TokenSigner();
  /** What any of them has logged as an error. */
  readonly errors: string[] = [];
  private readonly byAddress = new Map<string, KafkaServer>();
  private sharedAddress: Promise<string> | undefined;
  private secureAddress: Promise<SecureAddress> | undefined;

  shared(): Promise<string> {
    this.sharedAddress ??= this.own();
    return this.sharedAddress;
  }

  /** For a scenario that will crash it. */
  async own(): Promise<string> {
    return this.adopt(await (MEETS_APACHE_KAFKA ? ApacheKafka.start() : Standalone.start()));
  }

  /** It has TLS and takes tokens. */
  secure(): Promise<SecureAddress> {
    this.secureAddress ??= this.startSecure();
    return this.secureAddress;
  }

  /** Kills it, and starts it again where its clients will find it. */
  async crash(address: string): Promise<void> {
    const server = this.serverAt(address);
    await server.kill();
    await server.restart();
    this.adopt(server);
  }

  /** Runs `varve` against it, and resolves to what that printed. */
  async command(address: string, args: readonly string[]): Promise<string> {
    const command = launchVarve([...args, '--url', this.varveAt(address).httpUrl]);
    const { code } = await command.exited;
    if (code === 0) return command.output;
    throw new Error(`varve ${args.join(' ')} ended with ${code}:\n${command.output}`);
  }

  async get(address: string, path: string): Promise<string> {
    return (await fetch(`${this.varveAt(address).httpUrl}${path}`)).text();
  }

  /** Publishes `before`, a message of so many `x` in chunks, and `after`, through Pulsar's protocol. */
  async publishInChunks(address: string, topic: string, bytes: number): Promise<void> {
    const client = await connect(this.varveAt(address).pulsarUrl);
    const producer = await client.producer(topic, { chunking: true });
    for (const value of ['before', 'x'.repeat(bytes), 'after']) await producer.send(Buffer.from(value));
    await client.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.byAddress.values()].map((server) => server.kill()));
  }

  private serverAt(address: string): KafkaServer {
    const server = this.byAddress.get(address);
    if (!server) throw new Error(`there is no server at ${address}`);
    return server;
  }

  private varveAt(address: string): Standalone {
    const server = this.serverAt(address);
    if (server instanceof Standalone) return server;
    throw new Error('only Varve can play this scenario');
  }

  private async startSecure(): Promise<SecureAddress> {
    if (MEETS_APACHE_KAFKA) throw new Error("Apache Kafka does not take Varve's tokens");
    const security = await Security.create();
    const server = await Standalone.start({ security, args: this.signer.serverArgs });
    const address = this.adopt(server);
    const credentials = { token: this.signer.token(SUPER_USER), tls: { ca: security.authority.root } };
    const { namespaces } = createAdmin(server.httpUrl, credentials);
    await namespaces.create(OTHER_NAMESPACE);
    for (const namespace of ['public/default', OTHER_NAMESPACE]) {
      await namespaces.grant(namespace, GRANTED_ROLE, ['produce', 'consume']);
    }
    return { address, authorityFile: security.authority.file };
  }

  private adopt(server: KafkaServer): string {
    this.byAddress.set(server.kafkaAddress, server);
    server.process.child.follow((text) => this.errors.push(...errorsIn(text)));
    return server.kafkaAddress;
  }
}
