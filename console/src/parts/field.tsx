import { type ComponentChildren, cloneElement, type VNode } from 'preact';
import { useId } from 'preact/hooks';

interface FieldProps {
  readonly label: string;
  readonly hint?: ComponentChildren;
  readonly isWide?: boolean;
  /** One control. */
  readonly children: VNode;
}

export function Field({ label, hint, isWide, children }: FieldProps): VNode {
  const id = useId();
  const hintId = hint ? `${id}-hint` : undefined;
  return (
    <div class={isWide ? 'field wide' : 'field'}>
      <label for={id}>{label}</label>
      {cloneElement(children, { id, 'aria-describedby': hintId })}
      {hint && <small id={hintId}>{hint}</small>}
    </div>
  );
}
