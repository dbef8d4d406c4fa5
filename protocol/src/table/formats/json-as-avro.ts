import type { AvroNode, AvroTree, AvroType } from '../../schema/avro/tree.ts';
import { type Form, named, Unfolding, type ValueFormat } from '../form.ts';
import { logicalTypeOf } from './avro-logical.ts';
import { JsonForms } from './json.ts';

/** Plain JSON, as Pulsar's clients write it under an Avro schema: a union's value is not wrapped. */
export function jsonAsAvroFormat(tree: AvroTree): ValueFormat {
  const json = new JsonForms();
  const unfolding = new Unfolding<AvroType>();

  function formOf(node: AvroNode): Form {
    const type = node.kind === 'reference' ? (tree.named.get(node.name) as AvroType) : node;
    const logical = logicalTypeOf(type);
    if (logical?.kind === 'date') return json.days();
    if (logical?.kind === 'decimal') return json.decimal(logical.precision, logical.scale);
    if (logical) return json.epochTime(logical.kind, logical.microsPerUnit);
    const { depth } = unfolding;
    const within = (unfold: () => Form): Form => unfolding.enter(type, unfold) ?? json.any();
    switch (type.kind) {
      case 'record':
        return within(() =>
          json.object(
            type.fields.map((field) => named(field.name, formOf(field.type), field.aliases)),
            depth,
          ),
        );
      case 'array':
        return within(() => json.array(formOf(type.element), depth));
      case 'map':
        return within(() => json.map(formOf(type.element), depth));
      case 'union': {
        const [only, ...others] = type.branches.filter(({ kind }) => kind !== 'null');
        return only && others.length === 0 ? formOf(only) : json.any();
      }
      case 'null':
      case 'boolean':
        return json.boolean();
      case 'int':
        return json.int();
      case 'long':
        return json.long();
      // Its text may have more digits than a float holds.
      case 'float':
      case 'double':
        return json.double();
      default:
        return json.string();
    }
  }

  return json.format(formOf(tree.root));
}
