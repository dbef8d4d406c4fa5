import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { Field } from '../parts/field.tsx';
import { Page } from '../parts/page.tsx';
import { useSettled } from '../parts/use-settled.ts';
import { goTo, type Params, replaceWith } from '../route.ts';
import { InNamespace, useNamespace } from './in-namespace.tsx';
import { TopicList } from './topic-list.tsx';

const MAX_SEARCH_LENGTH = 255;
const MAX_NAME_LENGTH = 600;

export function TopicsPage({ params }: { readonly params: Params }): VNode {
  const { text = '', after, before } = params;
  const settledText = useSettled(text);
  const shown = useNamespace(params.namespace) ?? DEFAULT_NAMESPACE;
  return (
    <Page title="Topics" actions={<OpenByName namespace={shown} />}>
      <InNamespace page="topics" namespace={params.namespace}>
        {(namespace, picker) => (
          <section class="panel stack" aria-label="Topics">
            <div class="row">
              {picker}
              <Search text={text} onText={(next) => replaceWith('topics', { namespace, text: next })} />
            </div>
            <TopicList
              key={namespace}
              namespace={namespace}
              text={settledText}
              after={after}
              before={before}
            />
          </section>
        )}
      </InNamespace>
    </Page>
  );
}

/** The address follows the keys a moment late, so while this has the focus its own text is the truth. */
function Search({ text, onText }: { readonly text: string; onText(text: string): void }): VNode {
  const [typed, setTyped] = useState<string | undefined>();
  return (
    <Field label="Search" isWide>
      <input
        type="search"
        placeholder="Any part of a name"
        maxLength={MAX_SEARCH_LENGTH}
        value={typed ?? text}
        onInput={({ currentTarget: { value } }) => {
          setTyped(value);
          onText(value);
        }}
        onBlur={() => setTyped(undefined)}
      />
    </Field>
  );
}

/** A role with a grant on one topic may not list its namespace. */
function OpenByName({ namespace }: { readonly namespace: string }): VNode {
  const [name, setName] = useState('');
  const open = (event: Event): void => {
    event.preventDefault();
    goTo('topic', { topic: name.includes('/') ? name : `${namespace}/${name}` });
  };
  return (
    <form class="row" onSubmit={open}>
      <input
        aria-label="A topic's full name"
        placeholder="tenant/namespace/topic"
        required
        maxLength={MAX_NAME_LENGTH}
        value={name}
        onInput={(event) => setName(event.currentTarget.value)}
      />
      <button type="submit">Open</button>
    </form>
  );
}
