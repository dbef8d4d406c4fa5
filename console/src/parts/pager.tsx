import type { VNode } from 'preact';
import { whole } from '../words.ts';

interface PagerProps {
  readonly precedingCount: number;
  readonly shownCount: number;
  readonly totalCount: number;
  onPrevious(): void;
  onNext(): void;
}

export function Pager({ precedingCount, shownCount, totalCount, onPrevious, onNext }: PagerProps): VNode {
  const last = precedingCount + shownCount;
  const range = shownCount > 0 ? `${whole(precedingCount + 1)}–${whole(last)}` : 'None';
  return (
    <div class="pager">
      <span class="quiet" role="status">
        {range} of {whole(totalCount)}
      </span>
      <Step label="Previous" isPossible={precedingCount > 0} onStep={onPrevious} />
      <Step label="Next" isPossible={last < totalCount} onStep={onNext} />
    </div>
  );
}

interface StepProps {
  readonly label: string;
  readonly isPossible: boolean;
  onStep(): void;
}

/** A disabled button would drop the focus of whoever has just stepped to the end with it. */
export function Step({ label, isPossible, onStep }: StepProps): VNode {
  return (
    <button type="button" aria-disabled={!isPossible} onClick={isPossible ? onStep : undefined}>
      {label}
    </button>
  );
}
