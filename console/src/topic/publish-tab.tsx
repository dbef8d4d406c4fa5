import { useMutation } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { isPersistent, topicPath } from '../api/names.ts';
import { ApiError, request } from '../api/request.ts';
import { useApi } from '../api/use-api.ts';
import type { TopicSchema } from '../api/views.ts';
import { Field } from '../parts/field.tsx';
import { Failure } from '../parts/loaded.tsx';
import { Notice } from '../parts/notice.tsx';
import { Panel } from '../parts/panel.tsx';
import { linkTo } from '../route.ts';
import { whole } from '../words.ts';
import { chosenPartition, PartitionPicker, type TabProps } from './partition-picker.tsx';

/** The API's own limit. A broker that refuses a body as it arrives looks to a browser like one that is away. */
const MAX_BODY_BYTES = 1024 * 1024;

const KINDS = {
  text: 'Text',
  base64: 'Bytes, as base64',
  schema: "Encoded by the topic's schema",
  registry: "Encoded by the schema, with Confluent's prefix",
  tombstone: 'None: a tombstone',
};

interface Receipt {
  readonly partition?: number;
  readonly offset: number;
}

export function PublishTab({ topic, params }: TabProps): VNode {
  const schema = useApi<TopicSchema>(`${topicPath(topic.name)}/schema`).data?.latest;
  const [chosenKind, setKind] = useState<string | undefined>();
  const kind = chosenKind ?? kindFor(schema?.format);
  const publishing = useMutation({
    mutationFn: async (form: FormData) => {
      const path = `${topicPath(topic.name, chosenPartition({ topic, params }))}/messages`;
      return request<Receipt>(path, { body: bodyOf(form) });
    },
  });
  const { data: receipt, error, isPending } = publishing;
  const submit = (event: Event): void => {
    event.preventDefault();
    if (!isPending) publishing.mutate(new FormData(event.currentTarget as HTMLFormElement));
  };
  return (
    <Panel
      title="Publish a message"
      note={topic.partitions > 1 ? 'It goes to the partition that you choose, whatever its key.' : undefined}
    >
      <form class="stack" onSubmit={submit}>
        <div class="row">
          <PartitionPicker topic={topic} params={params} />
          <Field label="Key" isWide>
            <input name="key" placeholder="None" autocomplete="off" />
          </Field>
          <Field label="Kind of value">
            <select name="kind" value={kind} onChange={(event) => setKind(event.currentTarget.value)}>
              {Object.entries(KINDS).map(([value, title]) => (
                <option key={value} value={value}>
                  {title}
                </option>
              ))}
            </select>
          </Field>
        </div>
        <Field
          label="Value"
          hint={
            schema &&
            `The topic's schema is ${schema.format}, version ${schema.version}. Write a record as JSON.`
          }
        >
          <textarea name="value" rows={8} spellcheck={false} disabled={kind === 'tombstone'} />
        </Field>
        <Field label="Properties" hint="One name=value on each line. Kafka's clients see them as headers.">
          <textarea name="properties" rows={3} spellcheck={false} />
        </Field>
        <div class="row">
          <button type="submit" class="primary" aria-disabled={isPending}>
            Publish
          </button>
        </div>
        {error && <Failure error={error} />}
        {receipt && <Published topic={topic.name} receipt={receipt} />}
      </form>
    </Panel>
  );
}

/** It goes by the receipt, since another partition may have been chosen since. */
function Published({ topic, receipt }: { readonly topic: string; readonly receipt: Receipt }): VNode {
  if (!isPersistent(topic))
    return <Notice tone="good" title="Sent to the consumers that are connected now" />;
  const { partition, offset } = receipt;
  const where = partition === undefined ? '' : ` of partition ${partition}`;
  const params = { topic, tab: 'messages', partition: partition?.toString(), from: String(offset) };
  return (
    <Notice tone="good" title={`Published at offset ${whole(offset)}${where}`}>
      <a href={linkTo('topic', params)}>See the message</a>
    </Notice>
  );
}

/** Plain text on a topic with a schema would be a message that its consumers cannot read. */
function kindFor(format: string | undefined): keyof typeof KINDS {
  if (format === undefined || format === 'bytes') return 'text';
  // Only Kafka's serializers make these.
  return format === 'json-schema' || format === 'protobuf-file' ? 'registry' : 'schema';
}

function bodyOf(form: FormData): object {
  const textOf = (name: string): string => String(form.get(name) ?? '');
  const kind = textOf('kind');
  const body = {
    key: textOf('key') || undefined,
    ...(kind === 'tombstone' ? { value: null } : { value: textOf('value'), encoding: kind }),
    properties: propertiesOf(textOf('properties')),
  };
  if (new Blob([JSON.stringify(body)]).size <= MAX_BODY_BYTES) return body;
  throw new ApiError(
    'TOO_LARGE',
    'a message from the console may take 1 MiB in all; use a client for a larger one',
  );
}

function propertiesOf(text: string): Record<string, string> {
  const pairs = text.split(/\r?\n/).flatMap((line, index) => {
    if (line.trim() === '') return [];
    const split = line.indexOf('=');
    if (split < 1) throw new ApiError('NOT_ALLOWED', `line ${index + 1} of the properties is not name=value`);
    return [[line.slice(0, split), line.slice(split + 1)]];
  });
  return Object.fromEntries(pairs);
}
