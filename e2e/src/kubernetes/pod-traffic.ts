import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { Duplex } from 'node:stream';
import { Traffic } from '../traffic/traffic.ts';
import { startIdlePod } from './idle-pod.ts';
import type { Release } from './release.ts';

const PROGRAM = readFileSync(new URL('../../kubernetes/pod-traffic.js', import.meta.url), 'utf8');
const POD = 'clients';

/**
 * Clients in a pod, where they reach each broker directly, as most applications do.
 * @param kafkaActors the bundle of `pod-kafka.js`, for traffic that has Kafka's clients
 */
export async function podTraffic(release: Release, kafkaActors = ''): Promise<Traffic> {
  const { namespace, name, isSecured } = release;
  const secrets = isSecured ? ['tls', 'tokens'] : [];
  const volumes = secrets.map((use) => [use, { secret: { secretName: `${name}-${use}` } }]);
  await startIdlePod(release, POD, { ...Object.fromEntries(volumes), kafka: { emptyDir: {} } });
  await namespace.kubectl(['exec', '--stdin', POD, '--', 'sh', '-c', 'cat > /kafka/actors.cjs'], kafkaActors);

  // It ends with its input, and so with this process.
  const exec = ['--namespace', namespace.name, 'exec', '--stdin', POD, '--'];
  const { stdin, stdout } = spawn('kubectl', [...exec, 'node', '--input-type=module', '--eval', PROGRAM], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const channel = Duplex.from({ readable: stdout, writable: stdin }).on('error', () => {});
  const credentials = isSecured ? { caFile: '/tls/ca.crt', tokenFile: '/tokens/admin-token' } : undefined;
  return new Traffic(channel, {
    serviceUrl: () => release.url('pulsar', `${name}:6650`),
    kafkaServers: () => `${name}:9092`,
    credentials,
  });
}
