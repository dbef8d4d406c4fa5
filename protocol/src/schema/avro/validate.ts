import { toError } from '@varve/runtime';
import avsc from 'avsc';
import { malformed } from '../../format-errors.ts';
import { show } from '../wording.ts';
import type { AvroNode, AvroTree } from './tree.ts';

/**
 * Has avsc apply Avro's rules. It is stricter than Java's Avro in two ways that official clients run into, so
 * it is shown neither names nor fields' defaults. That also keeps users' text out of the code that it generates.
 */
export function validate({ root }: AvroTree): void {
  const standIns = new StandIns();
  try {
    avsc.Type.forSchema(outline(root, standIns) as avsc.Schema, { wrapUnions: true });
  } catch (error) {
    throw malformed(standIns.reveal(toError(error).message));
  }
}

function outline(node: AvroNode, standIns: StandIns): unknown {
  switch (node.kind) {
    case 'union':
      return node.branches.map((branch) => outline(branch, standIns));
    case 'array':
      return { type: 'array', items: outline(node.element, standIns) };
    case 'map':
      return { type: 'map', values: outline(node.element, standIns) };
    case 'reference':
      return standIns.for(node.name);
    case 'fixed':
      return { type: 'fixed', name: standIns.for(node.name), size: node.size };
    case 'enum': {
      const fallback = node.attributes.default;
      return {
        type: 'enum',
        name: standIns.for(node.name),
        symbols: node.symbols.map((symbol) => standIns.for(symbol)),
        default: typeof fallback === 'string' ? standIns.for(fallback) : undefined,
      };
    }
    case 'record': {
      const fields = node.fields.map(({ name, type }) => ({
        name: standIns.for(name),
        type: outline(type, standIns),
      }));
      return { type: 'record', name: standIns.for(node.name), fields };
    }
    default:
      return node.kind;
  }
}

class StandIns {
  private readonly numbers = new Map<string, number>();

  for(name: string): string {
    if (!this.numbers.has(name)) this.numbers.set(name, this.numbers.size);
    return `name_${this.numbers.get(name)}`;
  }

  reveal(message: string): string {
    const names = [...this.numbers.keys()];
    return message.slice(0, 300).replace(/"?name_(\d+)"?/g, (_, number) => show(names[Number(number)]));
  }
}
