import { useEffect, useState } from 'preact/hooks';

const SETTLING_MS = 250;

/** The text once it has stopped changing, so that typing costs one request and not one for each key. */
export function useSettled(text: string): string {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), SETTLING_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
