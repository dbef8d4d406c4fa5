import { useMutation } from '@tanstack/preact-query';
import type { VNode } from 'preact';
import { useEffect, useId, useRef, useState } from 'preact/hooks';
import { partitionName, partsOf } from '../api/names.ts';
import { Field } from '../parts/field.tsx';
import { Failure } from '../parts/loaded.tsx';
import { Notice } from '../parts/notice.tsx';
import { positionOf } from '../parts/position.ts';
import { Text, visible } from '../parts/text.tsx';
import { sumOf } from '../sum.ts';
import { counted } from '../words.ts';
import type { Action, Movable, Move, Part } from './move.ts';

type Target = 'earliest' | 'latest' | 'time' | 'offset' | 'count';

const TARGETS: Readonly<Record<Action, Partial<Record<Target, string>>>> = {
  reset: { earliest: 'The oldest message', latest: 'The end', time: 'A time', offset: 'An offset' },
  skip: { count: 'A number of messages', latest: 'All messages' },
};
const VERBS = { reset: 'Reset', skip: 'Skip' };

interface MoveDialogProps {
  readonly cursor: Movable;
  readonly action: Action;
  onMoved(): void;
  /** It was closed while the broker had the move, so it cannot show this itself. */
  onFailedUnseen(error: Error): void;
  onClosed(): void;
}

/** Says what a move will do, and makes it only when that is confirmed. */
export function MoveDialog({ cursor, action, onMoved, onFailedUnseen, onClosed }: MoveDialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [target, setTarget] = useState<Target>(action === 'reset' ? 'earliest' : 'count');
  const [partName, setPartName] = useState('');
  const [typed, setTyped] = useState(target === 'count' ? '1' : '');
  const cancel = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    dialog.current?.showModal();
    // Enter in a field confirms, so the key that opened it must not land in one.
    cancel.current?.focus();
  }, []);
  const moving = useMutation({
    mutationFn: (move: Move) => cursor.move(move),
    onSuccess() {
      onMoved();
      dialog.current?.close();
    },
    onError(error) {
      if (!dialog.current?.open) onFailedUnseen(error);
    },
  });

  // Offsets and counts mean nothing across partitions.
  const needsPart = target === 'offset' || target === 'count';
  const part =
    cursor.parts.find((each) => nameOf(each) === partName) ?? (needsPart ? cursor.parts[0] : undefined);
  const confirm = (event: Event): void => {
    event.preventDefault();
    if (!moving.isPending) moving.mutate({ action, part, ...destinationOf(target, typed) });
  };
  const affected = part ? [part] : cursor.parts;

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClosed}>
      <form class="stack" onSubmit={confirm}>
        <h2 id={titleId}>
          {action === 'reset' ? 'Reset' : 'Skip messages of'} the {cursor.kind} <Text of={cursor.name} />?
        </h2>
        <p class="quiet">
          On <Text of={topicsOf(affected)} />
        </p>
        <Field label={action === 'reset' ? 'Move it to' : 'What to skip'}>
          <select
            value={target}
            onChange={(event) => {
              setTarget(event.currentTarget.value as Target);
              setTyped(event.currentTarget.value === 'count' ? '1' : '');
            }}
          >
            {Object.entries(TARGETS[action]).map(([value, title]) => (
              <option key={value} value={value}>
                {title}
              </option>
            ))}
          </select>
        </Field>
        {cursor.parts.length > 1 && (
          <Field label="Partition">
            <select
              value={part ? nameOf(part) : ''}
              onChange={(event) => setPartName(event.currentTarget.value)}
            >
              {!needsPart && <option value="">All partitions</option>}
              {cursor.parts.map(nameOf).map((name) => (
                <option key={name} value={name}>
                  {visible(name)}
                </option>
              ))}
            </select>
          </Field>
        )}
        <Amount target={target} typed={typed} onTyped={setTyped} />
        <Notice tone="warn" title={effectOf(target, typed, affected)} text={cursor.cautions[action]} />
        {moving.error && <Failure error={moving.error} />}
        <div class="row end">
          <button ref={cancel} type="button" onClick={() => dialog.current?.close()}>
            {moving.isPending ? 'Close' : 'Cancel'}
          </button>
          <button type="submit" class="danger" aria-disabled={moving.isPending}>
            {VERBS[action]}
          </button>
        </div>
      </form>
    </dialog>
  );
}

function Amount(props: {
  readonly target: Target;
  readonly typed: string;
  onTyped(text: string): void;
}): VNode | null {
  const { target, typed, onTyped } = props;
  const common = {
    required: true,
    value: typed,
    onInput: (event: Event) => onTyped((event.currentTarget as HTMLInputElement).value),
  };
  if (target === 'earliest' || target === 'latest') return null;
  if (target === 'time') {
    return (
      <Field label="Time" hint="In this browser's time zone.">
        <input type="datetime-local" step={1} {...common} />
      </Field>
    );
  }
  return (
    <Field label={target === 'count' ? 'Messages' : 'Offset'}>
      <input type="number" min={target === 'count' ? 1 : 0} max={Number.MAX_SAFE_INTEGER} {...common} />
    </Field>
  );
}

function nameOf({ topic, partition }: Part): string {
  return partsOf(partitionName(topic, partition)).local;
}

/** Many topics have a subscription of the same name, and a group can read many. */
function topicsOf(parts: readonly Part[]): string {
  const topics = [...new Set(parts.map(({ topic }) => topic))];
  if (topics.length !== 1) return counted(topics.length, 'topic');
  const { namespace, local } = partsOf(topics[0] ?? '');
  return `${namespace}/${local}`;
}

function destinationOf(target: Target, typed: string): Pick<Move, 'to' | 'count'> {
  if (target === 'count') return { count: Number(typed) };
  if (target === 'offset') return { to: Number(typed) };
  return { to: target === 'time' ? positionOf(typed) : target };
}

function effectOf(target: Target, typed: string, parts: readonly Part[]): string {
  const lag = sumOf(parts, (part) => part.lag);
  if (target === 'earliest') return 'Every stored message will be delivered again.';
  if (target === 'latest')
    return `All that is waiting, now ${counted(lag, 'message')}, will not be delivered.`;
  if (target === 'count')
    return `The oldest ${counted(Math.min(Number(typed), lag), 'waiting message')} will not be delivered.`;
  return 'Messages before that point will not be delivered, and all from there on will be, even if they were before.';
}
