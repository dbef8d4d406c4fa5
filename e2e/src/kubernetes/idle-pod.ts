import type { Release } from './release.ts';

interface PodRecord {
  spec: { securityContext: object; containers: Record<string, unknown>[] };
}

/**
 * A pod with the image and the restrictions of the release's brokers, in which to run something else.
 * @param volumes by name, each of which is mounted at the root under that name
 */
export async function startIdlePod(
  release: Release,
  name: string,
  volumes: Record<string, object>,
): Promise<void> {
  const { namespace } = release;
  const [broker] = await release.pods('broker');
  const { spec } = await namespace.get<PodRecord>('pod', broker?.name ?? '');
  const { image, securityContext } = spec.containers[0] ?? {};
  const volumeMounts = Object.keys(volumes).map((use) => ({ name: use, mountPath: `/${use}` }));
  await namespace.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name },
    spec: {
      securityContext: spec.securityContext,
      terminationGracePeriodSeconds: 0,
      containers: [{ name, image, securityContext, command: ['sleep', '7200'], volumeMounts }],
      volumes: Object.entries(volumes).map(([use, source]) => ({ name: use, ...source })),
    },
  });
  await namespace.kubectl(['wait', `pod/${name}`, '--for', 'condition=Ready', '--timeout', '2m']);
}
