import { readFile } from 'node:fs/promises';
import { goTool } from '@varve/testing';
import { startIdlePod } from './idle-pod.ts';
import type { Release, Values } from './release.ts';

const NAME = 'bucket';
const [USER, PASSWORD] = ['testkey', 'testsecret'];

/** For a release that is to use it. */
export const BUCKET_VALUES: Values = {
  objectStore: {
    url: 's3://varve',
    endpoint: `http://${NAME}:9000`,
    region: 'us-east-1',
    existingSecret: NAME,
  },
};

export const BUCKET_SECRET = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: NAME },
  stringData: { AWS_ACCESS_KEY_ID: USER, AWS_SECRET_ACCESS_KEY: PASSWORD, AWS_EC2_METADATA_DISABLED: 'true' },
};

/** Runs this machine's MinIO in a pod, so the nodes must have the same system and processor. */
export async function startBucket(release: Release): Promise<void> {
  const { namespace } = release;
  await startIdlePod(release, NAME, { s3: { emptyDir: {} } });
  await namespace.kubectl(['label', 'pod', NAME, `app=${NAME}`]);
  await namespace.kubectl(['expose', 'pod', NAME, '--port', '9000']);
  const script = `set -e; cat > /s3/minio; chmod +x /s3/minio; mkdir -p /s3/data/varve
    export HOME=/s3 MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off
    MINIO_ROOT_USER=${USER} MINIO_ROOT_PASSWORD=${PASSWORD} /s3/minio server /s3/data > /s3/log 2>&1 &`;
  await namespace.kubectl(
    ['exec', '--stdin', NAME, '--', 'sh', '-c', script],
    await readFile(await goTool('minio')),
  );
}
