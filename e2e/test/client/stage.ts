import { connect } from '@varve/client';
import { afterAll, beforeAll, expect } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { newName, newTopic, readAll, take, texts } from '../support/messages.ts';

const { VARVE_TEST_PULSAR_URL, VARVE_TEST_HTTP_URL } = process.env;

/** The suites run against the broker at these URLs, if they are set, and otherwise each starts its own. */
export const isForeignBroker = Boolean(VARVE_TEST_PULSAR_URL);

class Stage {
  server;
  pulsarUrl = VARVE_TEST_PULSAR_URL;
  httpUrl = VARVE_TEST_HTTP_URL;
  /** Shared by the file's tests. */
  client;

  async start() {
    if (isForeignBroker && !this.httpUrl) throw new Error('VARVE_TEST_PULSAR_URL needs VARVE_TEST_HTTP_URL');
    if (!isForeignBroker) {
      this.server = await Standalone.start();
      this.pulsarUrl = this.server.pulsarUrl;
      this.httpUrl = this.server.httpUrl;
    }
    this.client = await this.connect();
  }

  async stop() {
    await this.client?.close();
    await this.server?.kill();
  }

  connect(options = {}) {
    return connect(this.pulsarUrl, { discoveryMs: 200, onWarning: () => {}, ...options });
  }

  async crash() {
    await this.server.kill();
    await this.server.restart();
  }

  async admin(method, path, body) {
    const headers = { 'content-type': 'application/json' };
    const request = { method, ...(body !== undefined && { headers, body: JSON.stringify(body) }) };
    const response = await fetch(`${this.httpUrl}/admin/v2/${path}`, request);
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  onTopic(method, topic, route, body) {
    return this.admin(method, `${topic.replace('://', '/')}/${route}`, body);
  }

  async partitionedTopic(partitions, topic = newTopic()) {
    await this.onTopic('PUT', topic, 'partitions', partitions);
    return topic;
  }

  async newNamespace() {
    const namespace = `public/${newName()}`;
    await this.admin('PUT', `namespaces/${namespace}`);
    return namespace;
  }

  async deduplicatedTopic() {
    const namespace = await this.newNamespace();
    await this.admin('POST', `namespaces/${namespace}/deduplication`, true);
    return newTopic(namespace);
  }

  /** A topic whose messages are kept, since a subscription waits for them. */
  async keptTopic(topic = newTopic()) {
    await (await this.subscribe(topic, { subscription: 'keeper' })).close();
    return topic;
  }

  subscribe(topics, options = {}) {
    return this.client.consumer(topics, { subscription: 'work', start: 'earliest', ...options });
  }

  /** Takes values or whole messages, and gives their ids. */
  async publish(topic, messages, options = {}) {
    await using producer = await this.client.producer(topic, options);
    const sends = messages.map((each) =>
      each?.value === undefined ? producer.send(each) : producer.send(each.value, each),
    );
    return await Promise.all(sends);
  }

  async stored(topic, options = {}) {
    await using reader = await this.client.reader(topic, options);
    return await readAll(reader);
  }
}

export function useStage() {
  const stage = new Stage();
  beforeAll(() => stage.start());
  afterAll(() => stage.stop());
  return stage;
}

/** Shows that nothing else is due, by sending one more message and seeing it come next. */
export async function expectNothingMore(stage, topic, consumer) {
  await stage.publish(topic, ['the end']);
  expect(texts(await take(consumer, 1))).toEqual(['the end']);
}
