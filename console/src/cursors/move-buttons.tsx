import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { answers } from '../api/use-api.ts';
import { Text } from '../parts/text.tsx';
import type { Action, Movable } from './move.ts';
import { MoveDialog } from './move-dialog.tsx';

export function MoveButtons({ cursor }: { readonly cursor: Movable }): VNode {
  const [action, setAction] = useState<Action | undefined>();
  const [outcome, setOutcome] = useState('');
  const open = (next: Action): void => {
    setOutcome('');
    setAction(next);
  };
  const moved = (): void => {
    setOutcome(action === 'reset' ? 'It was reset.' : 'The messages were skipped.');
    void answers.invalidateQueries();
  };
  return (
    <>
      <span class="quiet outcome" role="status">
        <Text of={outcome} />
      </span>
      <button type="button" onClick={() => open('reset')}>
        Reset…
      </button>
      <button type="button" onClick={() => open('skip')}>
        Skip…
      </button>
      {action && (
        <MoveDialog
          cursor={cursor}
          action={action}
          onMoved={moved}
          onFailedUnseen={({ message }) => setOutcome(`The broker did not confirm the ${action}: ${message}`)}
          onClosed={() => setAction(undefined)}
        />
      )}
    </>
  );
}
