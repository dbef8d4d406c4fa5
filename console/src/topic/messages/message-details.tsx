import { applyEdits, format } from 'jsonc-parser';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Message } from '../../api/views.ts';
import { Notice } from '../../parts/notice.tsx';
import { Table } from '../../parts/table.tsx';
import { Text } from '../../parts/text.tsx';
import { whole } from '../../words.ts';
import { contentOf, keyOf } from './content.ts';

const MAX_SHOWN_LENGTH = 65_536;
const MAX_LABEL_LENGTH = 2048;
/** Indenting multiplies a value's length by its depth. */
const MAX_INDENTED_DEPTH = 32;

export function MessageDetails({ message }: { readonly message: Message }): VNode {
  const { id, producer, publishTime, eventTime, decoded, properties } = message;
  const { text } = contentOf(message);
  const shown = useMemo(
    () => (text.length > MAX_SHOWN_LENGTH ? cut(text, MAX_SHOWN_LENGTH) : indented(text)),
    [text],
  );
  const facts = Object.entries({
    Key: keyOf(message),
    'Message id': id,
    Producer: producer,
    Published: publishTime,
    'Event time': eventTime,
    Schema: decoded?.format && `${decoded.format}, version ${decoded.schemaVersion}`,
  });
  return (
    <div class="message-details stack">
      {decoded?.problem && <Notice tone="warn" title="Not decoded" text={decoded.problem} />}
      {shown !== '' && (
        <pre>
          <Text of={shown} />
        </pre>
      )}
      <dl class="facts">
        {facts.map(
          ([label, fact]) =>
            fact !== undefined && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{labelOf(fact)}</dd>
              </div>
            ),
        )}
      </dl>
      {Object.keys(properties).length > 0 && (
        <Table
          label="Properties"
          columns={[
            { title: 'Property', cell: ([name]) => labelOf(name) },
            { title: 'Value', cell: ([, value]) => labelOf(value) },
          ]}
          rows={Object.entries(properties)}
          ifEmpty=""
        />
      )}
    </div>
  );
}

function labelOf(text: string): VNode {
  return <Text class="mono" of={cut(text, MAX_LABEL_LENGTH)} />;
}

function cut(text: string, length: number): string {
  return text.length > length
    ? `${text.slice(0, length)}… and ${whole(text.length - length)} more characters`
    : text;
}

/** Only spaces are added, since parsing and printing again would round long numbers. Other text stays as it is. */
function indented(text: string): string {
  try {
    if (!isShallow(JSON.parse(text), MAX_INDENTED_DEPTH)) return text;
  } catch {
    return text;
  }
  return applyEdits(text, format(text, undefined, { insertSpaces: true, tabSize: 2, eol: '\n' }));
}

function isShallow(value: unknown, depthLeft: number): boolean {
  if (typeof value !== 'object' || value === null) return true;
  return depthLeft > 0 && Object.values(value).every((member) => isShallow(member, depthLeft - 1));
}
