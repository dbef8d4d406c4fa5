import { QueryClientProvider } from '@tanstack/preact-query';
import { render } from 'preact';
import { answers } from './api/use-api.ts';
import { App } from './app.tsx';
import { restoreTheme } from './session/theme.tsx';

restoreTheme();
render(
  <QueryClientProvider client={answers}>
    <App />
  </QueryClientProvider>,
  document.body,
);
