import {
  DEFAULT_SETTINGS,
  fraction,
  onOff,
  overridesSchema,
  quantityBounds,
  type TopicSettings,
} from '@varve/broker';
import { z } from 'zod';
import { amountOf } from './amounts.ts';

const HEAD = /^\| Setting \|.*\| ([^|]+) \|\n\|[-|]+$/gm;
const ROW = /^\| `([^`]+)` \|.*\|([^|]*)\|$/gm;
const NOUNS = { number: 'A number', time: 'A time', size: 'A size' };

/** The page with each setting's default and range as the code has them. Only the last column is written by hand. */
export function settingsPage(page: string): string {
  return page
    .replace(HEAD, '| Setting | Default | Takes | $1 |\n|---|---|---|---|')
    .replace(ROW, (_, name: keyof TopicSettings, meaning: string) => {
      const schema = overridesSchema.shape[name].unwrap();
      return `| \`${name}\` | ${defaultOf(DEFAULT_SETTINGS[name], schema)} | ${rangeOf(schema)} |${meaning}|`;
    });
}

function defaultOf(value: string | number | boolean, schema: z.ZodType): string {
  if (typeof value === 'number') return amountOf(value, quantityBounds.get(schema)?.kind ?? 'number');
  return value === '' ? 'None' : `\`${value}\``;
}

function rangeOf(schema: z.ZodType): string {
  const bounds = quantityBounds.get(schema);
  if (bounds) {
    const { kind, min, max } = bounds;
    if (max !== undefined) return `${amountOf(min, kind)} to ${amountOf(max, kind)}`;
    if (min > 0) return `From ${amountOf(min, kind)}`;
    const marks = [-1, -2].filter((mark) => mark >= min).map((mark) => `, or ${mark}`);
    return `${NOUNS[kind]}${schema.safeParse(0).success ? '' : ' over 0'}${marks.join('')}`;
  }
  if (schema === fraction) return '0 to 1';
  const { enum: choices = schema === onOff ? [true, false] : undefined } = z.toJSONSchema(schema);
  return choices?.map((choice) => `\`${choice}\``).join(', ') ?? 'Text';
}
