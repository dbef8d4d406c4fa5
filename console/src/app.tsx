import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { answers, useApi } from './api/use-api.ts';
import type { Caller } from './api/views.ts';
import { forgetHistories } from './charts/history.ts';
import { Loaded } from './parts/loaded.tsx';
import { SignIn } from './session/sign-in.tsx';
import { token } from './session/token.ts';
import { Shell } from './shell.tsx';

/** A token can expire at any time, so any answer can lead back to the question for one. */
export function App(): VNode {
  const [refusal, setRefusal] = useState<string | undefined>();
  useEffect(() => token.onRefused(setRefusal), []);

  /** Nothing that one role was shown is left for the next. */
  const changeToken = (next: string | undefined): void => {
    token.set(next);
    answers.clear();
    forgetHistories();
    setRefusal(next === undefined ? '' : undefined);
  };

  if (refusal !== undefined) return <SignIn refusal={refusal} onToken={changeToken} />;
  return <Session onSignOut={() => changeToken(undefined)} />;
}

function Session({ onSignOut }: { readonly onSignOut: () => void }): VNode {
  const caller = useApi<Caller>('/caller');
  if (caller.data) return <Shell role={caller.data.role} onSignOut={onSignOut} />;
  return (
    <main class="gate">
      <Loaded answer={caller}>{() => null}</Loaded>
    </main>
  );
}
