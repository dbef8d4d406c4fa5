import { randomUUID } from 'node:crypto';
import { run } from './commands.ts';

export interface Pod {
  readonly name: string;
  readonly uid: string;
  readonly node: string;
  readonly isReady: boolean;
  readonly restarts: number;
}

interface PodRecord {
  metadata: { name: string; uid: string; deletionTimestamp?: string };
  spec: { nodeName: string };
  status: { containerStatuses?: { ready: boolean; restartCount: number }[] };
}

/** A new namespace in the cluster that `KUBECONFIG` names. It admits only pods that meet the strictest standard. */
export class Namespace {
  private constructor(readonly name: string) {}

  static async create(): Promise<Namespace> {
    const namespace = new Namespace(`varve-e2e-${randomUUID().slice(0, 8)}`);
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await namespace.apply({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name: namespace.name, labels },
    });
    return namespace;
  }

  kubectl(args: readonly string[], input?: string | Buffer): Promise<string> {
    return run('kubectl', ['--namespace', this.name, ...args], input);
  }

  async get<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.kubectl(['get', ...args, '--output', 'json']));
  }

  apply(manifests: object | string): Promise<string> {
    const text = typeof manifests === 'string' ? manifests : JSON.stringify(manifests);
    return this.kubectl(['apply', '--filename', '-'], text);
  }

  async secret(name: string, key: string): Promise<string> {
    const { data } = await this.get<{ data: Record<string, string> }>('secret', name);
    return Buffer.from(data[key] ?? '', 'base64').toString();
  }

  async changeSecret(name: string, key: string, text: string): Promise<void> {
    const patch = JSON.stringify({ stringData: { [key]: text } });
    await this.kubectl(['patch', 'secret', name, '--patch', patch]);
  }

  /** Runs a CronJob ahead of its schedule, and resolves to its output. */
  async runNow(cronJob: string): Promise<string> {
    const job = `now-${randomUUID().slice(0, 8)}`;
    await this.kubectl(['create', 'job', job, `--from=cronjob/${cronJob}`]);
    await this.kubectl(['wait', `job/${job}`, '--for', 'condition=Complete', '--timeout', '5m']);
    return this.kubectl(['logs', `job/${job}`]);
  }

  /** Those that are terminating too, which are never ready. */
  async pods(selector: string): Promise<Pod[]> {
    const { items } = await this.get<{ items: PodRecord[] }>('pods', '--selector', selector);
    return items.map(({ metadata, spec, status: { containerStatuses: [container] = [] } }) => ({
      name: metadata.name,
      uid: metadata.uid,
      node: spec.nodeName,
      isReady: container?.ready === true && !metadata.deletionTimestamp,
      restarts: container?.restartCount ?? 0,
    }));
  }

  /** For a failure's report. */
  async describe(): Promise<string> {
    const logs = [
      'logs',
      '--selector',
      'app.kubernetes.io/name=varve',
      '--prefix',
      '--tail',
      '20',
      '--ignore-errors',
    ];
    const commands = [['get', 'pods', '--output', 'wide'], ['events', '--types', 'Warning'], logs];
    return (await Promise.all(commands.map((args) => this.kubectl(args).catch(String)))).join('\n');
  }

  /** With the cluster-wide objects that its releases made. */
  async delete(): Promise<void> {
    const kinds = 'clusterroles,clusterrolebindings';
    const all = await this.kubectl([
      'get',
      kinds,
      '--selector',
      'app.kubernetes.io/name=varve',
      '--output',
      'name',
    ]);
    const own = all.split('\n').filter((name) => name.includes(`:${this.name}:`));
    await this.kubectl(['delete', `namespace/${this.name}`, ...own]);
  }
}
