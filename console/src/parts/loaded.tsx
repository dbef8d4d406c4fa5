import type { ComponentChildren, VNode } from 'preact';
import { ApiError } from '../api/request.ts';
import { type Answer, isForbidden, isLasting, isMissing, standing } from '../api/use-api.ts';
import { Notice } from './notice.tsx';

interface LoadedProps<Result> {
  readonly answer: Answer<Result>;
  /** What somebody who may not see it can do instead. */
  readonly ifForbidden?: ComponentChildren;
  children(result: Result): ComponentChildren;
}

/** Through an outage it keeps the last answer, and says so. It keeps nothing that is gone or forbidden. */
export function Loaded<Result>({ answer, ifForbidden, children }: LoadedProps<Result>): VNode {
  const { error } = answer;
  const data = standing(answer);
  const isShown = data !== undefined;
  return (
    <>
      {error && (
        <Failure error={error}>
          {isForbidden(error) && ifForbidden}
          {isShown && <span>What follows is from the last answer.</span>}
          {!isLasting(error) && (
            <button type="button" onClick={() => void answer.refetch()}>
              Try again
            </button>
          )}
        </Failure>
      )}
      {isShown && children(data)}
      {!isShown && !error && (
        <p class="empty loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}

export function Failure({
  error,
  children,
}: {
  readonly error: Error;
  readonly children?: ComponentChildren;
}): VNode {
  const tone = isForbidden(error) || isMissing(error) ? 'warn' : 'bad';
  return (
    <Notice tone={tone} title={titleOf(error)} text={error.message}>
      {children}
    </Notice>
  );
}

function titleOf(error: Error): string {
  const code = error instanceof ApiError ? error.code : 'INTERNAL';
  if (isForbidden(error)) return 'Not permitted';
  if (isMissing(error)) return 'Not found';
  if (code === 'UNREACHABLE') return 'The broker is not answering';
  if (code === 'UNAVAILABLE') return 'Unavailable for now';
  if (code === 'OUTCOME_UNKNOWN') return 'The outcome is unknown';
  return code === 'INTERNAL' ? 'Something went wrong' : 'Refused';
}
