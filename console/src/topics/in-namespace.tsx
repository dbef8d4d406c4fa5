import type { ComponentChildren, VNode } from 'preact';
import { DEFAULT_NAMESPACE } from '../api/names.ts';
import { useApi } from '../api/use-api.ts';
import { Field } from '../parts/field.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Empty } from '../parts/notice.tsx';
import { visible } from '../parts/text.tsx';
import { goTo } from '../route.ts';

interface InNamespaceProps {
  readonly page: string;
  /** By default, the first that the role may use. */
  readonly namespace: string | undefined;
  children(namespace: string, picker: VNode): ComponentChildren;
}

type Listed = readonly { readonly name: string }[];

/** The namespace that a page shows, once that is known. */
export function useNamespace(wanted: string | undefined): string | undefined {
  return chosenFrom(useApi<Listed>('/namespaces').data ?? [], wanted);
}

function chosenFrom(listed: Listed, wanted: string | undefined): string | undefined {
  return wanted ?? (listed.find(({ name }) => name === DEFAULT_NAMESPACE) ?? listed[0])?.name;
}

/** Settles which namespace a page shows, and gives it the control that changes that. */
export function InNamespace({ page, namespace: wanted, children }: InNamespaceProps): VNode {
  const answer = useApi<Listed>('/namespaces');
  return (
    <Loaded answer={answer}>
      {(listed) => {
        const names = listed.map(({ name }) => name);
        const namespace = chosenFrom(listed, wanted);
        if (namespace === undefined) {
          return (
            <Empty>
              Your role has no grant on a whole namespace. A topic that it may use can be opened by name.
            </Empty>
          );
        }
        const picker = (
          <Field label="Namespace">
            <select
              value={namespace}
              onChange={(event) => goTo(page, { namespace: event.currentTarget.value })}
            >
              {[...new Set([...names, namespace])].map((name) => (
                <option key={name} value={name}>
                  {visible(name)}
                </option>
              ))}
            </select>
          </Field>
        );
        return children(namespace, picker);
      }}
    </Loaded>
  );
}
