import { writeFileSync } from 'node:fs';

export type Properties = Readonly<Record<string, string | number | boolean>>;

/** As Java reads them. Nothing is escaped. */
export function writePropertiesFile(path: string, properties: Properties): void {
  const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
  writeFileSync(path, lines.join(''));
}
