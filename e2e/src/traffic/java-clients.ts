import { once } from 'node:events';
import { connect } from 'node:net';
import { eventually, LOOPBACK, TetheredProcess } from '@varve/testing';
import { javaArguments } from '../clients/java.ts';
import { Traffic, type TrafficOptions } from './traffic.ts';

/** A JVM with the official Java client, which many tests may use in turn. */
export class JavaClients {
  private constructor(
    readonly jvm: TetheredProcess,
    private readonly port: number,
  ) {}

  static async start(): Promise<JavaClients> {
    const jvm = new TetheredProcess('java', await javaArguments('traffic.Main'));
    const listening = (): string | undefined => /^listening on (\d+)\n/m.exec(jvm.output)?.[1];
    return new JavaClients(jvm, Number(await eventually(listening, 'the Java clients to start', 60_000)));
  }

  async traffic(options: TrafficOptions): Promise<Traffic> {
    const socket = connect({ host: LOOPBACK, port: this.port, noDelay: true });
    await once(socket, 'connect');
    return new Traffic(socket, options);
  }

  close(): Promise<void> {
    return this.jvm.kill();
  }
}
