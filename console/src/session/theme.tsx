import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { storedText } from './storage.ts';

const stored = storedText('localStorage', 'varve.theme');

export function restoreTheme(): void {
  document.documentElement.dataset.theme = stored.get() ?? 'system';
}

export function ThemePicker(): VNode {
  const [theme, setTheme] = useState(stored.get() ?? 'system');
  const choose = (next: string): void => {
    stored.set(next);
    restoreTheme();
    setTheme(next);
  };
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => choose(event.currentTarget.value)}>
      <option value="system">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
