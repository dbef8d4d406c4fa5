import { lookupService } from 'node:dns/promises';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { temporaryDirectory } from '@varve/testing';
import type { ClusterStatus } from '../cluster/local-cluster.ts';
import { CHART, helm } from './commands.ts';
import type { Namespace, Pod } from './namespace.ts';

const PATIENCE_MS = 300_000;
const POLL_MS = 1000;

/** `REPOSITORY:TAG`, which the nodes must have or be able to pull. By default it is the chart's. */
const IMAGE = /^(?<repository>.+):(?<tag>[^:/]+)$/.exec(process.env.VARVE_E2E_IMAGE ?? '')?.groups;

/** Runs the whole suite with the chart's switch on. */
const SECURITY = { enabled: process.env.VARVE_E2E_SECURITY === 'on' };

export type Component = 'broker' | 'read-only' | 'bookie' | 'scaler' | 'zookeeper';
export type Values = Record<string, object>;

/** One installation of the chart. Its name must have `varve` in it, and so starts the names of its objects. */
export class Release {
  private values: Values = { image: { ...IMAGE }, security: SECURITY };

  constructor(
    readonly namespace: Namespace,
    readonly name: string,
    private readonly valueFiles: readonly string[] = [],
  ) {}

  get isSecured(): boolean {
    return Object(this.values.security).enabled;
  }

  url(protocol: 'pulsar' | 'http', address: string): string {
    return `${this.isSecured ? { pulsar: 'pulsar+ssl', http: 'https' }[protocol] : protocol}://${address}`;
  }

  /** What an administrator needs, fetched as the chart's notes say. Nothing if it is not secured. */
  async credentials(): Promise<{ caFile: string; tokenFile: string } | undefined> {
    if (!this.isSecured) return undefined;
    const directory = temporaryDirectory();
    const [caFile, tokenFile] = [join(directory, 'ca.crt'), join(directory, 'admin.jwt')];
    writeFileSync(caFile, await this.namespace.secret(`${this.name}-tls`, 'ca.crt'));
    writeFileSync(tokenFile, await this.namespace.secret(`${this.name}-tokens`, 'admin-token'));
    return { caFile, tokenFile };
  }

  /** Signed as the chart's notes say. */
  async tokenFor(role: string): Promise<string> {
    const keys = await this.namespace.secret(`${this.name}-issuer`, 'signing-keys');
    return (await this.varve(['token', 'create', '--key', '/dev/stdin', '--role', role], keys)).trim();
  }

  /** Installs it if need be, and returns when Helm sees it ready. The changes add to the earlier ones. */
  async upgrade(changes: Values = {}, { wait = true } = {}): Promise<void> {
    const values = this.valuesWith(changes);
    const waiting = wait ? ['--wait', '--timeout', `${PATIENCE_MS}ms`] : [];
    await helm(['upgrade', '--install', ...this.chartArguments, ...waiting], values);
    this.values = values;
  }

  /** As a GitOps tool would. Resolves to the manifests. */
  async apply(changes: Values = {}): Promise<string> {
    this.values = this.valuesWith(changes);
    const manifests = await helm(['template', ...this.chartArguments, '--skip-tests'], this.values);
    await this.namespace.apply(manifests);
    return manifests;
  }

  async uninstall(): Promise<void> {
    await helm(['uninstall', this.name, '--namespace', this.namespace.name]);
    const selector = `app.kubernetes.io/instance=${this.name}`;
    await until('its pods to go', async () => (await this.namespace.pods(selector)).length === 0);
  }

  test(): Promise<string> {
    return helm(['test', this.name, '--namespace', this.namespace.name, '--logs']);
  }

  pods(component: Component): Promise<Pod[]> {
    return this.namespace.pods(
      `app.kubernetes.io/instance=${this.name},app.kubernetes.io/component=${component}`,
    );
  }

  /** Resolves when it has exactly so many, and all are ready. */
  async awaitPods(component: Component, count: number): Promise<Pod[]> {
    let pods: Pod[] = [];
    await until(`${count} ready pods of the ${component}`, async () => {
      pods = await this.pods(component);
      return pods.length === count && pods.every(({ isReady }) => isReady);
    });
    return pods;
  }

  /** From inside the pod, which no network policy forbids. */
  fetchFrom(pod: string, port: number, path: string): Promise<string> {
    const url = this.url('http', `127.0.0.1:${port}${path}`);
    const trust = this.isSecured ? ['env', 'NODE_EXTRA_CA_CERTS=/secrets/tls/ca.crt'] : [];
    const request = `fetch('${url}').then((answer) => answer.text()).then(console.log)`;
    return this.namespace.kubectl(['exec', pod, '--', ...trust, 'node', '--eval', request]);
  }

  /** Runs the command in one of its brokers. */
  varve(args: readonly string[], input?: string): Promise<string> {
    return this.inBroker(['varve', ...args], input);
  }

  /** The same with another's token, or with none, in place of the administrator's that the pod has. */
  varveWith(token: string | undefined, args: readonly string[], input?: string): Promise<string> {
    const shown = token === undefined ? [] : [`VARVE_TOKEN=${token}`];
    return this.inBroker(['env', '-u', 'VARVE_TOKEN_FILE', ...shown, 'varve', ...args], input);
  }

  async inBroker(command: readonly string[], input?: string): Promise<string> {
    const broker = (await this.pods('broker')).find(({ isReady }) => isReady);
    if (!broker) throw new Error('no broker is ready');
    return this.namespace.kubectl(['exec', '--stdin', broker.name, '--', ...command], input);
  }

  async status(): Promise<ClusterStatus> {
    return JSON.parse(await this.varve(['cluster', 'status', '--json']));
  }

  /** Where clients outside connect, if `external` is a NodePort. */
  async externalUrl(): Promise<string> {
    type Service = { spec: { ports: { nodePort: number }[] } };
    const { spec } = await this.namespace.get<Service>('service', `${this.name}-external`);
    return this.url('pulsar', `${await this.externalHost()}:${spec.ports[0]?.nodePort}`);
  }

  /** `VARVE_E2E_HOST` stands in for a node's address. */
  async externalHost(): Promise<string | undefined> {
    type Nodes = { items: { status: { addresses: { type: string; address: string }[] } }[] };
    const { items } = await this.namespace.get<Nodes>('nodes');
    const node = items[0]?.status.addresses.find(({ type }) => type === 'InternalIP')?.address;
    return process.env.VARVE_E2E_HOST || node;
  }

  /** For `external.hosts`. Given an address, the Java client checks the certificate against its name in reverse DNS, if any. */
  async externalNames(): Promise<string[]> {
    const host = (await this.externalHost()) ?? '';
    try {
      return [host, (await lookupService(host, 0)).hostname];
    } catch {
      return [host];
    }
  }

  private get chartArguments(): string[] {
    const files = this.valueFiles.flatMap((file) => ['--values', file]);
    return [this.name, CHART, '--namespace', this.namespace.name, ...files];
  }

  private valuesWith(changes: Values): Values {
    const merged = Object.entries(changes).map(([key, value]) => [key, { ...this.values[key], ...value }]);
    return { ...this.values, ...Object.fromEntries(merged) };
  }
}

/** Each look starts a program, so it looks seldom. One that fails counts as not yet. */
export async function until(what: string, condition: () => Promise<boolean>): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  let cause: unknown;
  while (performance.now() < deadline) {
    try {
      if (await condition()) return;
    } catch (error) {
      cause = error;
    }
    await sleep(POLL_MS);
  }
  throw new Error(`gave up waiting for ${what}`, { cause });
}
