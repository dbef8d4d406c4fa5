import { change, versionAfter } from '@varve/metadata';
import { javaStringHash } from '@varve/protocol/pulsar';
import { onEach } from '../admin/partitions.ts';
import type { TopicName } from '../catalog/names.ts';
import { messageLimitOf } from '../catalog/topic-settings.ts';
import {
  bookmarkPath,
  bookmarkRecord,
  type Connector,
  connectorPath,
  connectorRecord,
  partitionsOfTopic,
} from './connector-records.ts';
import { keySourceOf, type SourceDefinition } from './definition.ts';
import type { Arrival, SourceLink } from './far-side.ts';
import { type Letter, MAX_PROPERTIES, sendLetters } from './letters.ts';
import { Poster } from './poster.ts';
import { bytesOf, keyTextOf } from './posting.ts';
import type { TaskScene } from './task-scene.ts';

const BOOKMARK_INTERVAL_MS = 1000;

/**
 * Carries another system's messages into the topic, until it fails or is ended. Each partition is given its messages in
 * order, with numbers that rise, and drops those that it has. So neither a repeat nor a deposed task stores one twice.
 */
export async function runSource(scene: TaskScene, definition: SourceDefinition): Promise<void> {
  const { context, signal } = scene;
  const bookmarks = await Bookmarks.read(scene);
  if (!bookmarks) return;
  const link = await (await context.farSides()).openSource(definition, bookmarks.saved, signal);
  await bookmarks.save(link.bookmark);
  const poster = new Poster(scene);
  for (let reading = readAhead(link); !signal.aborted; ) {
    const arrivals = await reading;
    const { bookmark } = link;
    reading = readAhead(link);
    await store(scene, poster, arrivals);
    if (bookmarks.isDue) await bookmarks.save(bookmark);
  }
}

function readAhead(link: SourceLink): Promise<Arrival[]> {
  const reading = link.read();
  // Nobody awaits it if the attempt ends first.
  reading.catch(() => {});
  return reading;
}

async function store(scene: TaskScene, poster: Poster, arrivals: readonly Arrival[]): Promise<void> {
  const { context, connector, partition, signal } = scene;
  const partitions = await partitionsOfTopic(context.catalog, connector);
  const maxBytes = messageLimitOf(await context.catalog.settingsOf(partition), context.maxMessageBytes);
  const shares = new Map<TopicName, Arrival[]>();
  const letters: Letter[] = [];
  for (const arrival of arrivals) {
    const reason = arrival.problem ?? excessOf(arrival, maxBytes);
    if (reason) {
      letters.push({ message: arrival, origin: arrival.origin, reason });
      continue;
    }
    const hash = arrival.key ? javaStringHash(keyTextOf(arrival.key)) : 0;
    const to = partitions[hash % partitions.length] as TopicName;
    const share = shares.get(to) ?? [];
    share.push(arrival);
    shares.set(to, share);
  }
  signal.throwIfAborted();
  // Letters go first. If one were read again as a good message, it could pass for a repeat of those stored after it.
  await sendLetters(scene, poster, letters);
  const producer = producerOf(connector, partitions.length);
  await onEach([...shares], ([to, share]) => poster.post({ to, producer, maxBytes }, share));
  scene.progressed({ moved: arrivals.length - letters.length, deadLettered: letters.length });
}

/**
 * Once the topic has grown or keys come from elsewhere, a message that is read again may go to a partition that has had
 * later ones. Under the same name it would be dropped there.
 */
function producerOf({ id, definition }: Connector, partitionCount: number): string {
  const name = `varve-connector-${id}-of-${partitionCount}`;
  const keySource = keySourceOf(definition);
  return keySource === undefined || partitionCount === 1 ? name : `${name}-by-${javaStringHash(keySource)}`;
}

function excessOf(arrival: Arrival, maxBytes: number): string | undefined {
  if (arrival.properties.length > MAX_PROPERTIES) return `it has over ${MAX_PROPERTIES} properties`;
  const bytes = bytesOf(arrival);
  return bytes > maxBytes ? `its ${bytes} bytes are over the topic's limit of ${maxBytes}` : undefined;
}

/** Each save needs the connector and the bookmark to be as they were, so a deleted connector leaves none behind. */
class Bookmarks {
  private savedAtMs = Number.NEGATIVE_INFINITY;

  private constructor(
    private readonly scene: TaskScene,
    private readonly connectorVersion: number,
    public saved: string | undefined,
    private version: number | undefined,
  ) {}

  /** Nothing if the connector has changed, so that its task is about to be stopped. */
  static async read(scene: TaskScene): Promise<Bookmarks | undefined> {
    const { context, connector } = scene;
    const current = await context.records.getLatest(connectorRecord, connectorPath(connector.name));
    if (current?.value.id !== connector.id || current.value.phase !== 'active') return undefined;
    const stored = await context.records.get(bookmarkRecord, bookmarkPath(connector));
    return new Bookmarks(scene, current.version, stored?.value.bookmark, stored?.version);
  }

  /** Never while the metadata store is away, which the messages need not wait for. */
  get isDue(): boolean {
    const { runtime, records } = this.scene.context;
    const isTime = runtime.clock.monotonic() >= this.savedAtMs + BOOKMARK_INTERVAL_MS;
    return isTime && records.store.sessionState === 'connected';
  }

  async save(bookmark: string): Promise<void> {
    if (bookmark === this.saved) return;
    const { context, connector } = this.scene;
    await context.records.commit([
      change.check(connectorPath(connector.name), this.connectorVersion),
      change.put(bookmarkRecord, bookmarkPath(connector), { bookmark }, this.version),
    ]);
    this.saved = bookmark;
    this.version = versionAfter(this.version);
    this.savedAtMs = context.runtime.clock.monotonic();
  }
}
