import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { temporaryDirectory } from '@varve/testing';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { CHART, DISKLESS_PROFILE, helm, KIND_PROFILE } from '../src/kubernetes/commands.ts';

const EVERYTHING = {
  readOnlyBroker: { replicas: 1 },
  external: { enabled: true, http: true, annotations: { a: 'b' }, loadBalancerSourceRanges: ['10.0.0.0/8'] },
  metrics: { serviceMonitor: { enabled: true, labels: { release: 'p' } }, dashboard: { enabled: true } },
  networkPolicy: { clients: [{ podSelector: { matchLabels: { app: 'shop' } } }] },
  imagePullSecrets: ['registry'],
  objectStore: { url: 's3://history/varve', existingSecret: 'bucket-keys' },
  bookie: { envFromSecrets: ['keys'], tolerations: [{ operator: 'Exists' }], podLabels: { team: 'x' } },
};

const SECURED = {
  ...EVERYTHING,
  security: { enabled: true },
  backup: { enabled: true },
  metrics: {
    serviceMonitor: { enabled: true },
    prometheusRule: { enabled: true, runbookUrl: 'https://wiki/varve' },
  },
};

const text = (values = {}, release = 'demo', ...flags) =>
  helm(['template', release, CHART, ...flags], values);

async function render(...args) {
  const documents = parseAllDocuments(await text(...args));
  expect(documents.flatMap(({ errors }) => errors)).toEqual([]);
  const objects = documents.map((each) => each.toJS()).filter(Boolean);
  const ofKind = (...kinds) => objects.filter(({ kind }) => kinds.includes(kind));
  const find = (kind, component) => ofKind(kind).find(({ metadata }) => metadata.name.endsWith(component));
  const workloads = [
    ...ofKind('Deployment', 'StatefulSet', 'Job'),
    ...ofKind('CronJob').map(({ spec }) => spec.jobTemplate),
  ];
  const pods = [...workloads.map(({ spec }) => spec.template), ...ofKind('Pod')];
  return { objects, ofKind, find, pods };
}

/** `helm template` leaves the notes out, so a copy of the chart has them in a manifest. */
async function notesFor(values) {
  const copy = temporaryDirectory();
  cpSync(CHART, copy, { recursive: true });
  const manifest = 'notes: {{ include (print .Template.BasePath "/NOTES.txt") . | toJson }}';
  writeFileSync(`${copy}/templates/notes.yaml`, manifest);
  const flags = ['--namespace', 'shop', '--show-only', 'templates/notes.yaml'];
  return parse(await helm(['template', 'demo', copy, ...flags], values)).notes;
}

const containerOf = (workload) => workload.spec.template.spec.containers[0];
const envOf = (workload) =>
  Object.fromEntries(
    containerOf(workload).env.map(({ name, value, valueFrom }) => [name, value ?? valueFrom]),
  );

beforeAll(() => helm(['version']));

describe.concurrent('the chart', () => {
  test('passes its linter, with the small profile and with everything on', async () => {
    expect(await helm(['lint', '--strict', CHART, '--values', KIND_PROFILE], SECURED)).toContain(
      '0 chart(s) failed',
    );
  });

  test('has the version of the package', () => {
    const { version } = JSON.parse(readFileSync(`${CHART}/../package.json`, 'utf8'));
    expect(readFileSync(`${CHART}/Chart.yaml`, 'utf8')).toContain(`\nappVersion: ${version}\n`);
  });

  test('renders the same each time, on an install or an upgrade, with no hook but its test', async () => {
    const first = await text(SECURED);
    expect(await text(SECURED, 'demo', '--is-upgrade')).toBe(first);
    expect(first.match(/helm\.sh\/hook: .*/g)).toEqual(['helm.sh/hook: test']);
  });

  test('gives brokers no volumes, bookies two claims, and every pod a restricted context', async () => {
    const { find, pods } = await render(EVERYTHING);
    expect(find('Deployment', 'broker').spec.template.spec.volumes).toBeUndefined();
    const claims = find('StatefulSet', 'bookie').spec.volumeClaimTemplates;
    expect(claims.map(({ metadata }) => metadata.name)).toEqual(['journal', 'data']);
    expect(pods).toHaveLength(6);
    for (const { spec } of pods) {
      expect(spec.securityContext).toMatchObject({
        runAsNonRoot: true,
        seccompProfile: { type: 'RuntimeDefault' },
      });
      expect(spec.containers[0].securityContext).toMatchObject({ capabilities: { drop: ['ALL'] } });
      expect(spec.imagePullSecrets).toEqual([{ name: 'registry' }]);
    }
  });

  test('selects some pod with each Service and budget', async () => {
    const { ofKind, pods } = await render(EVERYTHING);
    for (const { spec, metadata } of ofKind('Service', 'PodDisruptionBudget')) {
      const wanted = Object.entries(spec.selector.matchLabels ?? spec.selector);
      const chosen = pods.filter((pod) => wanted.every(([key, value]) => pod.metadata.labels[key] === value));
      expect(chosen, metadata.name).toHaveLength(1);
    }
  });

  test('spreads each tier over zones and nodes, and lets one of its pods go at a time', async () => {
    const { ofKind } = await render({ ...EVERYTHING, zones: { whenUnsatisfiable: 'DoNotSchedule' } });
    const named = (name, ...kinds) => ofKind(...kinds).find(({ metadata }) => metadata.name === name)?.spec;
    for (const tier of ['broker', 'read-only', 'bookie', 'zookeeper']) {
      const { template } = named(`demo-varve-${tier}`, 'Deployment', 'StatefulSet');
      const selector = {
        matchLabels: {
          'app.kubernetes.io/name': 'varve',
          'app.kubernetes.io/instance': 'demo',
          'app.kubernetes.io/component': tier,
        },
      };
      expect(template.metadata.labels, tier).toMatchObject(selector.matchLabels);
      const evenly = { maxSkew: 1, labelSelector: selector };
      expect(template.spec.topologySpreadConstraints, tier).toEqual([
        { ...evenly, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' },
        { ...evenly, topologyKey: 'topology.kubernetes.io/zone', whenUnsatisfiable: 'DoNotSchedule' },
      ]);
      expect(named(`demo-varve-${tier}`, 'PodDisruptionBudget'), tier).toEqual({
        maxUnavailable: 1,
        selector,
      });
    }
  });

  test.each([
    ['HTTP', EVERYTHING],
    ['HTTPS', SECURED],
  ])('asks each tier whether it is live, and whether it is ready, over %s', async (scheme, values) => {
    const { ofKind } = await render(values);
    const probes = ofKind('Deployment', 'StatefulSet').map((workload) => {
      const { name, ports, livenessProbe, readinessProbe } = containerOf(workload);
      const numberOf = (port) => ports.find((each) => each.name === port)?.containerPort;
      const targetOf = ({ httpGet, tcpSocket }) => {
        if (httpGet) return `${httpGet.scheme ?? 'HTTP'} ${numberOf(httpGet.port)} ${httpGet.path}`;
        return tcpSocket ? `TCP ${numberOf(tcpSocket.port)}` : 'a command';
      };
      return [name, [livenessProbe, readinessProbe].map((probe) => probe && targetOf(probe))];
    });
    const on = (port) => [`${scheme} ${port} /live`, `${scheme} ${port} /ready`];
    expect(Object.fromEntries(probes)).toEqual({
      broker: on(8080),
      'read-only': on(8080),
      bookie: on(8000),
      scaler: on(8000),
      zookeeper: ['TCP 2181', 'a command'],
    });
  });

  test.each([
    [
      'one of everything',
      { zookeeper: { replicas: 1 }, quorums: { ack: 1 } },
      ['pulsar://demo-varve.shop:6650', 'http://demo-varve.shop:8080', 'service/demo-varve 6650:6652 8080'],
      ['No port has authentication', 'There is one ZooKeeper server', 'With quorums.ack at 1'],
    ],
    [
      'a secured cluster',
      { ...SECURED, zookeeper: { replicas: 3 } },
      [
        'pulsar+ssl://demo-varve.shop:6650',
        'https://demo-varve.shop:8080',
        'pulsar+ssl://demo-varve-read-only.shop:6650',
        'get service demo-varve-external',
        "get secret demo-varve-tokens -o jsonpath='{.data.admin-token}'",
        'varve token create',
      ],
      [],
    ],
  ])('has notes for %s that say how to connect, and warn of its risks', async (_, values, ways, risks) => {
    const [notes, { ofKind }] = await Promise.all([notesFor(values), render(values)]);
    for (const way of ways) expect(notes).toContain(way);
    expect(
      notes.match(/No port has authentication|There is one ZooKeeper server|With quorums.ack at 1/g) ?? [],
    ).toEqual(risks);

    const rendered = [
      ...ofKind('Deployment').map(({ metadata }) => `deployment/${metadata.name}`),
      ...ofKind('Service').flatMap(({ metadata: { name }, spec }) => [
        `service/${name}`,
        `service ${name}`,
        ...spec.ports.map(({ port }) => `${name}.shop:${port}`),
      ]),
    ];
    const mentioned = notes.match(/(deployment|service)[/ ]demo\S+|demo[\w-]+\.shop:\d+/g);
    expect(mentioned.filter((each) => !rendered.includes(each))).toEqual([]);
  });

  test('leaves the count of brokers to an autoscaler, and that of bookies to the scaler', async () => {
    const { find } = await render({ broker: { autoscaling: { enabled: true } }, bookie: { replicas: 5 } });
    expect(find('Deployment', 'broker').spec).not.toHaveProperty('replicas');
    expect(find('HorizontalPodAutoscaler', 'broker').spec.scaleTargetRef.name).toBe('demo-varve-broker');
    expect(find('StatefulSet', 'bookie').spec).not.toHaveProperty('replicas');
    expect(containerOf(find('Deployment', 'scaler')).args).toContain('--bookies=5');
  });

  test('restarts no broker or bookie for a change of counts', async () => {
    const templates = async (values) => {
      const { find } = await render(values);
      return [find('Deployment', 'broker').spec.template, find('StatefulSet', 'bookie').spec.template];
    };
    expect(await templates({ broker: { replicas: 0 }, bookie: { replicas: 7 } })).toEqual(
      await templates({}),
    );
  });

  test('passes on settings and options as they were written', async () => {
    const settings = { 'retention.ms': 604_800_000, 'segment.bytes': '1GiB', deduplication: true };
    const { find } = await render({
      settings,
      bookie: { options: { 'max-disk-bytes': 20e9, zone: 'eu-1' } },
    });
    expect(containerOf(find('Deployment', 'broker')).args.at(-1)).toMatch(
      /ack\.quorum=2,deduplication=true,retention\.ms=604800000,segment\.bytes=1GiB$/,
    );
    expect(envOf(find('StatefulSet', 'bookie'))).toMatchObject({
      VARVE_MAX_DISK_BYTES: '20000000000',
      VARVE_ZONE: 'eu-1',
      VARVE_MEMORY: { resourceFieldRef: { resource: 'limits.memory' } },
    });
  });

  test.each([
    [{ url: 'zk://a:2181,b:2181/v' }, 'zk://a:2181,b:2181/v'],
    [{ existingSecret: 'zk' }, { secretKeyRef: { name: 'zk', key: 'url' } }],
  ])('installs no ZooKeeper when given %o', async (external, expected) => {
    const { objects, find } = await render({ zookeeper: { external } });
    expect(objects.filter(({ metadata }) => metadata.name.includes('zookeeper'))).toEqual([]);
    expect(envOf(find('Deployment', 'scaler')).VARVE_METADATA).toEqual(expected);
  });

  test('needs nothing cluster-wide without zones from nodes', async () => {
    const { objects, find } = await render({ zones: { fromNodes: false } });
    expect(objects.filter(({ metadata }) => !metadata.namespace)).toEqual([]);
    expect(envOf(find('StatefulSet', 'bookie'))).not.toHaveProperty('VARVE_ZONE_OF_NODE');
  });

  test("serves Kafka's port from both kinds of broker, and no proxy for it unasked", async () => {
    const { find } = await render(EVERYTHING);
    for (const service of ['demo-varve', 'read-only']) {
      expect(find('Service', service).spec.ports).toContainEqual({
        name: 'kafka',
        port: 9092,
        targetPort: 'kafka',
      });
    }
    expect(containerOf(find('Deployment', 'broker')).ports).toContainEqual({
      name: 'kafka',
      containerPort: 9092,
    });
    expect(find('NetworkPolicy', 'clients').spec.ingress[0].ports).toContainEqual({
      port: 'kafka',
      protocol: 'TCP',
    });
    expect(await text(EVERYTHING)).not.toContain('kafka-proxy');
  });

  test.each([
    ['a forwarded port', {}, {}, 'localhost:9100'],
    [
      'a load balancer',
      { enabled: true, hosts: ['a.example', 'b.example'] },
      { port: 19_092 },
      'a.example:19092',
    ],
    ['node ports', { enabled: true, type: 'NodePort' }, { host: 'node.example' }, 'node.example:30700'],
  ])("leads Kafka's clients in through %s", async (_, external, proxy, address) => {
    const kafkaProxy = { enabled: true, brokers: 4, ...proxy };
    const { find, objects } = await render({ external, kafkaProxy, security: { enabled: true } });
    const [host, first] = address.split(':');
    expect(containerOf(find('Deployment', 'broker')).args.slice(-3)).toEqual([
      '--kafka-proxy-port=9100',
      '--kafka-proxy-brokers=4',
      `--kafka-proxy-advertise=${address}`,
    ]);
    const { ports } = find('Service', external.enabled ? 'external' : 'demo-varve').spec;
    expect(ports.slice(-5)).toEqual(
      [0, 1, 2, 3, 4].map((slot) => ({
        name: `kafka-proxy-${slot}`,
        port: Number(first) + slot,
        targetPort: 9100 + slot,
        nodePort: external.type && Number(first) + slot,
      })),
    );
    expect(find('NetworkPolicy', 'clients').spec.ingress[0].ports).toContainEqual({
      port: 9100,
      endPort: 9104,
      protocol: 'TCP',
    });
    expect(JSON.stringify(objects.filter(({ kind }) => kind === 'Job'))).toContain(host);
  });

  test('opens the brokers only to the clients that are named', async () => {
    const { ofKind } = await render(EVERYTHING);
    const open = ofKind('NetworkPolicy').filter(({ spec }) => spec.ingress.some(({ from }) => !from));
    expect(open.map(({ spec }) => spec.podSelector.matchExpressions[0].values)).toEqual([['bookie']]);
  });

  test('with security on, mounts each file that a variable names, and the issuer nowhere', async () => {
    const { pods, ofKind } = await render(SECURED);
    expect(ofKind('Secret')).toEqual([]);
    const secretsOf = {};
    for (const { spec } of pods) {
      const [{ name, env = [], volumeMounts = [], readinessProbe }] = spec.containers;
      const folders = env.flatMap(({ value = '' }) => /^\/secrets\/\w+/.exec(value) ?? []);
      expect(volumeMounts.map(({ mountPath }) => mountPath)).toEqual(expect.arrayContaining(folders));
      expect(readinessProbe?.httpGet ?? { scheme: 'HTTPS' }).toMatchObject({ scheme: 'HTTPS' });
      secretsOf[name] = (spec.volumes ?? [])
        .flatMap(({ secret }) => secret?.secretName.slice(11) ?? [])
        .join();
    }
    expect(secretsOf).toEqual({
      broker: 'login,member,tls,tokens',
      'read-only': 'login,member,tls,tokens',
      bookie: 'login,member,tls',
      scaler: 'login,member,tls',
      backup: 'login,member',
      restore: 'login,member',
      test: 'tls,tokens',
      secrets: '',
      zookeeper: '',
    });
  });

  test('makes only the Secrets that are not given, with a new Job when their names change', async () => {
    const jobOf = async (security, external = {}) =>
      (await render({ security: { enabled: true, ...security }, external })).ofKind('Job')[0];
    const [usual, hosted] = [await jobOf({}), await jobOf({}, { hosts: ['varve.example.com'] })];
    expect(hosted.metadata.name).not.toBe(usual.metadata.name);
    expect(containerOf(hosted).args).toContainEqual(
      expect.stringMatching(/^--server-names=.*,varve.example.com,/),
    );
    const given = { existingSecret: 'mine' };
    const flags = containerOf(await jobOf({ tls: given, member: given })).args.map(
      (arg) => arg.split('=')[0],
    );
    expect(flags).toEqual(['kubernetes', 'secrets', '--issuer', '--login', '--tokens']);
    expect(await jobOf({ tls: given, member: given, tokens: given, login: given })).toBeUndefined();
  });

  test('passes on a provider and roles, and keeps a login when security is off', async () => {
    const tokens = { oidc: { issuer: 'https://id.example.com', audience: 'varve' }, superUsers: ['ops'] };
    expect(
      envOf((await render({ security: { enabled: true, tokens } })).find('Deployment', 'broker')),
    ).toMatchObject({
      VARVE_TOKEN_ISSUER: 'https://id.example.com',
      VARVE_TOKEN_AUDIENCE: 'varve',
      VARVE_SUPER_USERS: 'varve:admin,ops',
    });
    const off = envOf(
      (await render({ security: { login: { existingSecret: 'old' } } })).find('Deployment', 'broker'),
    );
    expect(Object.keys(off).filter((name) => /TLS|TOKEN|MEMBER|AUTH/.test(name))).toEqual([
      'VARVE_METADATA_AUTH_FILE',
    ]);
    expect(off.VARVE_ALLOWED_HOSTS.split(',')).toContain('demo-varve.default');
  });

  test('gives Prometheus a way in, and every alert with its link', async () => {
    const { find } = await render(SECURED);
    expect(find('ServiceMonitor', 'metrics').spec.endpoints).toMatchObject([
      {
        scheme: 'https',
        tlsConfig: { ca: { secret: { name: 'demo-varve-tls', key: 'ca.crt' } } },
        authorization: { credentials: { name: 'demo-varve-tokens', key: 'monitor-token' } },
      },
    ]);
    const rules = readFileSync(`${CHART}/files/alerts.yaml`, 'utf8');
    const linked = rules.replaceAll('docs/runbook.md#', 'https://wiki/varve#');
    expect(find('PrometheusRule', 'alerts').spec).toEqual(parse(linked));
  });

  test('runs backups on their schedule, and the pod for restores never', async () => {
    const { find } = await render({ backup: { enabled: true, schedule: '5 4 * * *' } });
    expect(find('CronJob', 'backup').spec).toMatchObject({ schedule: '5 4 * * *', suspend: false });
    expect(find('CronJob', 'restore').spec).toMatchObject({ suspend: true });
  });

  test('without security, has the brokers answer to their Services and to the hosts that are given', async () => {
    const values = { ...EVERYTHING, clusterDomain: 'corp', external: { hosts: ['varve.example.com'] } };
    const { find } = await render(values);
    for (const component of ['broker', 'read-only']) {
      expect(envOf(find('Deployment', component)).VARVE_ALLOWED_HOSTS.split(',')).toEqual(
        expect.arrayContaining([
          'demo-varve.default',
          'demo-varve-read-only.default.svc.corp',
          'varve.example.com',
        ]),
      );
    }
  });

  test('gives the object store, its Secret and its identity to brokers and the restore, and to nobody else', async () => {
    const annotations = { 'eks.amazonaws.com/role-arn': 'arn:aws:iam::1:role/varve' };
    const objectStore = {
      url: 's3://history/varve',
      endpoint: 'https://s3.example.com',
      region: 'auto',
      existingSecret: 'bucket-keys',
      serviceAccountAnnotations: annotations,
    };
    const { pods, find } = await render({ ...SECURED, objectStore, broker: { envFromSecrets: ['mine'] } });
    const having = (text) =>
      pods
        .filter((pod) => JSON.stringify(pod.spec).includes(text))
        .map(({ spec }) => spec.containers[0].name)
        .sort();
    for (const text of ['s3://history/varve', 'bucket-keys', '"serviceAccountName":"demo-varve-broker"'])
      expect(having(text), text).toEqual(['broker', 'read-only', 'restore']);
    const broker = find('Deployment', 'broker');
    expect(envOf(broker)).toMatchObject({
      VARVE_OBJECT_STORE: objectStore.url,
      AWS_ENDPOINT_URL_S3: objectStore.endpoint,
      AWS_REGION: 'auto',
    });
    expect(containerOf(broker).envFrom.map(({ secretRef }) => secretRef.name)).toEqual([
      'bucket-keys',
      'mine',
    ]);
    expect(find('ServiceAccount', 'broker').metadata.annotations).toEqual(annotations);
    expect(find('ClusterRoleBinding', '').subjects.map(({ name }) => name)).toContain('demo-varve-broker');
  });

  test('has no bookies and no scaler in the diskless profile, which needs an object store', async () => {
    const options = { 'diskless-flush-time': '100ms', 'diskless-flush-bytes': '8MiB' };
    const values = { objectStore: { url: 's3://events/varve' }, broker: { options } };
    const { objects, find } = await render(values, 'demo', '--values', DISKLESS_PROFILE);
    expect(objects.map(({ metadata }) => metadata.name).filter((name) => /bookie|scaler/.test(name))).toEqual(
      [],
    );
    const broker = find('Deployment', 'broker');
    expect(containerOf(broker).args.join(' ')).toContain('storage.class=diskless');
    expect(envOf(broker)).toMatchObject({
      VARVE_OBJECT_STORE: 's3://events/varve',
      VARVE_DISKLESS_FLUSH_TIME: '100ms',
      VARVE_DISKLESS_FLUSH_BYTES: '8MiB',
    });
    const notes = await notesFor({ ...parse(readFileSync(DISKLESS_PROFILE, 'utf8')), ...values });
    expect(notes).toMatch(/with no bookies.*rollout status deployment\/demo-varve-broker/s);
    expect(notes).not.toContain('scaler');
    await expect(text({}, 'demo', '--values', DISKLESS_PROFILE)).rejects.toThrow(
      'storage.class=diskless needs objectStore.url',
    );
    await expect(text({ ...values, bookie: { replicas: 0 } })).rejects.toThrow('class ledger need bookies');
  });

  test('makes no claim for backups when given one', async () => {
    const { ofKind, pods } = await render({ backup: { enabled: true, existingClaim: 'mine' } });
    expect(ofKind('PersistentVolumeClaim', 'Job')).toEqual([]);
    expect(pods.flatMap(({ spec }) => spec.volumes ?? [])).toContainEqual({
      name: 'backups',
      persistentVolumeClaim: { claimName: 'mine' },
    });
  });

  test.each(['x'.repeat(53), '1.2'])('makes valid names for the release %s', async (release) => {
    const { ofKind } = await render(SECURED, release);
    for (const { metadata } of ofKind('Job')) expect(metadata.name.length).toBeLessThanOrEqual(63);
    for (const { metadata } of ofKind('Service')) expect(metadata.name).toMatch(/^[a-z][-a-z0-9]{0,62}$/);
    for (const { metadata } of ofKind('StatefulSet', 'CronJob'))
      expect(metadata.name.length).toBeLessThanOrEqual(52);
  });

  test.each([
    [{ bookie: { replicas: 2 } }, /quorums.write is 3.*bookie.replicas is 2/],
    [{ quorums: { ensemble: 4 } }, /quorums.ensemble is 4.*bookie.replicas is 3/],
    [{ quorums: { write: 1 } }, /3\/1\/2.*ensemble >= write >= ack/],
    [{ bookie: { replica: 5 } }, /bookie.*replica/s],
    [{ zookeeper: { replicas: 2 } }, /zookeeper.replicas/],
    [{ zookeeper: { external: { url: 'a:2181' } } }, /zookeeper.external.url/],
    [{ zookeeper: { external: { url: 'zk://a/v', existingSecret: 's' } } }, /not both/],
    [{ settings: { 'retention.ms': '7 weeks' } }, /retention\.ms/],
    [{ settings: { 'retention.days': 7 } }, /retention\.days/],
    [{ broker: { resources: { limits: { memory: '128Mi' } } } }, /broker.*128Mi.*at least 256Mi/],
    [{ broker: { resources: { limits: { memory: '0.25Gi' } } } }, /0.25Gi.*below its request of 512Mi/],
    [{ bookie: { journal: { size: '10Mi' } } }, /journal.size is 10Mi/],
    [{ external: { ...EVERYTHING.external, type: 'NodePort' } }, /needs external.type=LoadBalancer/],
    [{ broker: { autoscaling: { enabled: true, minReplicas: 11 } } }, /minReplicas is above/],
    [{ security: { tls: { existingSecret: 'mine' } } }, /set security.enabled=true/],
    [{ security: { enabled: true, tokens: { oidc: { issuer: 'https://id' } } } }, /needs an audience/],
    [{ security: { enabled: true, tokens: { oidc: { issuer: 'http://id', audience: 'a' } } } }, /issuer/],
    [{ external: { hosts: ['varve.example.com:6650'] } }, /hosts/],
    [
      { kafkaProxy: { enabled: true }, broker: { replicas: 7 } },
      /kafkaProxy.brokers is 8, but needs to be 9/,
    ],
    [{ kafkaProxy: { enabled: true }, external: { enabled: true } }, /needs its host/],
    [{ kafkaProxy: { enabled: true, port: 9090 } }, /include 9092/],
    [{ backup: { schedule: 'hourly' } }, /schedule/],
    [{ objectStore: { url: 'file:///tmp' } }, /objectStore.url/],
    [{ settings: { 'storage.class': 'tiered' } }, /needs objectStore.url/],
  ])('refuses %j', async (values, reason) => {
    await expect(text(values)).rejects.toThrow(reason);
  });
});
