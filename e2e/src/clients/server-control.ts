import { type Admin, createAdmin, type GrantAction } from '@varve/client';
import { temporaryDirectory } from '@varve/testing';
import { Security } from '../cluster/security.ts';
import { Standalone } from '../standalone.ts';
import { SUPER_USER, TokenSigner } from '../token-signer.ts';
import { OrderListener, refuseOrder } from './order-listener.ts';
import { type ScenarioServer, startScenarioServer } from './scenario-server.ts';

/** Lets one scenario get a server and put it through crashes. */
export class ServerControl {
  /** All that its servers have written, across restarts. A process keeps only the end of its own. */
  logs = '';
  /** The server that the orders apply to. */
  private server: ScenarioServer | undefined;
  private ownDirectory: string | undefined;
  private stopFollowing: (() => void) | undefined;
  private readonly signer = new TokenSigner();
  private admin: Admin | undefined;
  private readonly listener = new OrderListener((order, values) => this.obey(order, values));

  /** @param borrow gives a server with default settings, which outlives the scenario */
  constructor(private readonly borrow: () => Promise<ScenarioServer>) {}

  /** Resolves to the URL for the scenario's orders. */
  listen(): Promise<string> {
    return this.listener.listen();
  }

  get hasBorrowed(): boolean {
    return this.server !== undefined && this.ownDirectory === undefined;
  }

  async close(): Promise<void> {
    this.listener.close();
    if (this.ownDirectory) await this.server?.kill();
    this.stopFollowing?.();
  }

  private async obey(order: string, values: readonly string[]): Promise<unknown[]> {
    switch (order) {
      case 'borrow':
        return this.adopt(await this.borrow());
      case 'start':
        return this.start(values);
      case 'secure':
        return this.secure();
      case 'kafka':
        if (!this.current.kafkaAddress) throw new Error("this server does not speak Kafka's protocol");
        return [this.current.kafkaAddress];
      case 'token':
        return [this.signer.token(String(values[0]), Number(values[1]))];
      case 'grant':
        return this.grant(values);
      case 'restart':
        return this.restart();
      case 'await-exit':
        return this.awaitExit();
      default:
        return refuseOrder(order);
    }
  }

  /** A server of the scenario's own. Asked for again, it has the same data, but new ports and settings. */
  private async start(settings: readonly string[]): Promise<unknown[]> {
    this.ownDirectory ??= temporaryDirectory();
    return this.adopt(await startScenarioServer(settings, this.ownDirectory));
  }

  /** A server of the scenario's own that has TLS and takes tokens. The authority's file follows its details. */
  private async secure(): Promise<unknown[]> {
    const security = await Security.create();
    this.ownDirectory = temporaryDirectory();
    const server = await Standalone.start({
      dataDirectory: this.ownDirectory,
      security,
      args: this.signer.serverArgs,
    });
    const credentials = { token: this.signer.token(SUPER_USER), tls: { ca: security.authority.root } };
    this.admin = createAdmin(server.httpUrl, credentials);
    return [...this.adopt(server), security.authority.file];
  }

  /** On `public/default`. With no actions, it withdraws the role's grant. */
  private async grant([role = '', ...actions]: readonly string[]): Promise<unknown[]> {
    if (!this.admin) throw new Error('the scenario has no secure server');
    if (actions.length === 0) await this.admin.namespaces.revoke('public/default', role);
    else await this.admin.namespaces.grant('public/default', role, actions as GrantAction[]);
    return [];
  }

  private async restart(): Promise<unknown[]> {
    await this.current.restart();
    return this.adopt(this.current);
  }

  /** The scenario sends the signal itself, so that no round trip comes between its last step and the crash. */
  private async awaitExit(): Promise<unknown[]> {
    const { code, signal } = await this.current.process.child.exited;
    return [signal ?? code];
  }

  /** Returns the details that the scenario needs of it. */
  private adopt(server: ScenarioServer): unknown[] {
    const { child } = server.process;
    this.server = server;
    this.stopFollowing?.();
    this.stopFollowing = child.follow((text) => {
      this.logs += text;
    });
    return [server.pulsarUrl, server.httpUrl, server.dataDirectory, child.pid];
  }

  private get current(): ScenarioServer {
    if (this.server) return this.server;
    throw new Error('the scenario has no server yet');
  }
}
