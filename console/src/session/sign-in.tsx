import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Field } from '../parts/field.tsx';
import { Notice } from '../parts/notice.tsx';

const MAX_TOKEN_LENGTH = 16_000;

interface SignInProps {
  /** Why the last token was refused, or empty. */
  readonly refusal: string;
  onToken(token: string): void;
}

export function SignIn({ refusal, onToken }: SignInProps): VNode {
  const [text, setText] = useState('');
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    document.title = 'Sign in · Varve';
    input.current?.focus();
  }, []);
  const submit = (event: Event): void => {
    event.preventDefault();
    onToken(text.trim());
  };
  return (
    <main class="gate">
      <form class="panel stack" onSubmit={submit}>
        <h1 class="brand">
          <img src="console/icon.svg" alt="" width="26" height="26" />
          Sign in to Varve
        </h1>
        <p class="quiet">
          This broker asks for a token, such as one from <code>varve token create</code>. It is kept until
          this tab closes.
        </p>
        {refusal !== '' && <Notice tone="bad" title="Not signed in" text={refusal} />}
        <Field label="Token">
          <input
            ref={input}
            type="password"
            autocomplete="off"
            required
            pattern="\s*[!-~]+\s*"
            title="A token has no spaces, and only ASCII characters."
            maxLength={MAX_TOKEN_LENGTH}
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </Field>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
