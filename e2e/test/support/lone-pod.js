// For `node --import`. The process takes itself for a pod, but waits for ever for its token, and so dials no API server.

import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount/';

process.env.KUBERNETES_SERVICE_HOST = 'kubernetes.invalid';
const { readFile } = fs;
fs.readFile = async (path, options) => {
  if (!String(path).startsWith(SERVICE_ACCOUNT)) return readFile(path, options);
  return path === `${SERVICE_ACCOUNT}namespace` ? 'shop' : new Promise(() => {});
};
syncBuiltinESMExports();
