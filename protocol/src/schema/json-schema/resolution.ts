import { tooLarge } from '../../format-errors.ts';
import { Comparison, type Roles } from '../comparison.ts';
import { isObject, type JsonObject } from '../json.ts';
import { MAX_JSON_DEPTH } from '../limits.ts';
import { fieldPath, placeOf } from '../wording.ts';
import { canBe, textOf, unmetConstraint } from './constraints.ts';
import {
  alternativesOf,
  type JsonSchema,
  type JsonSchemaDocument,
  propertiesOf,
  requiredOf,
  typesOf,
} from './document.ts';
import { keywordWithOtherReferent } from './referents.ts';

type Obstacle = string | undefined;

const ANYTHING: JsonObject = {};

/**
 * The reader must admit each value that the writer does. A writer is taken to write only the properties that it
 * describes, or no property could ever be added to an open object.
 */
export function jsonSchemaObstacle(
  reader: JsonSchemaDocument,
  writer: JsonSchemaDocument,
  roles: Roles,
): Obstacle {
  return new Inclusion(reader, writer, roles).obstacle(reader.root, writer.root, roles.path);
}

class Inclusion {
  private readonly budget = new Comparison();
  /** A pair that is still being compared has no obstacle yet, which is what ends the walk of a recursive type. */
  private readonly verdicts = new Map<JsonObject, Map<JsonObject, Obstacle>>();
  /** Of the pairs found to have no obstacle, in order. Each may rest on one that was still being compared. */
  private readonly passes: (() => void)[] = [];
  private depth = 0;

  constructor(
    private readonly reading: JsonSchemaDocument,
    private readonly writing: JsonSchemaDocument,
    private readonly roles: Roles,
  ) {}

  obstacle(readerGiven: unknown, writerGiven: unknown, path: string): Obstacle {
    this.budget.spend(1);
    const [reader, written] = [this.reading.resolve(readerGiven), this.writing.resolve(writerGiven)];
    if (reader === true || written === false) return undefined;
    if (reader === false) return this.refusal(path, 'be present');
    const writer = written === true ? ANYTHING : written;
    const verdicts = this.verdicts.get(reader) ?? new Map<JsonObject, Obstacle>();
    if (verdicts.has(writer)) return verdicts.get(writer);
    this.verdicts.set(reader, verdicts.set(writer, undefined));

    if (++this.depth > MAX_JSON_DEPTH) throw tooLarge(`comparing it goes more than ${MAX_JSON_DEPTH} deep`);
    const passesBefore = this.passes.length;
    this.budget.spend(breadthOf(reader) + breadthOf(writer));
    const obstacle = this.acrossWriters(reader, writer, path);
    this.depth--;
    verdicts.set(writer, obstacle);
    if (obstacle === undefined) this.passes.push(() => verdicts.delete(writer));
    else for (const forget of this.passes.splice(passesBefore)) forget();
    return obstacle;
  }

  /** Takes the writer apart, until it has no choices left. */
  private acrossWriters(reader: JsonObject, writer: JsonObject, path: string): Obstacle {
    const each = (writers: readonly JsonSchema[]): Obstacle =>
      firstOf(writers, (one) => this.obstacle(reader, one, path));
    const { allOf, ...withoutParts } = writer;
    if (Array.isArray(allOf))
      return each([allOf.reduce<JsonSchema>((whole, part) => this.narrowed(whole, part), withoutParts)]);
    const { anyOf: _, oneOf: __, ...common } = writer;
    const alternatives = alternativesOf(writer);
    if (alternatives) return each(alternatives.map((one) => this.narrowed(common, one)));
    const types = typesOf(writer) ?? [];
    if (types.length > 1 && alternativesOf(reader)) return each(types.map((type) => ({ ...writer, type })));
    return this.acrossReaders(reader, writer, path);
  }

  private acrossReaders(reader: JsonObject, writer: JsonObject, path: string): Obstacle {
    const unmet = unmetConstraint(reader, writer);
    if (unmet) return this.refusal(path, unmet);
    const { reading, writing, budget } = this;
    const keyword = keywordWithOtherReferent(reader, writer, { reading, writing, budget });
    if (keyword) return this.refusal(path, `break what ${keyword} refers to`);
    const fits = (one: JsonSchema): boolean => this.obstacle(one, writer, path) === undefined;
    if (alternativesOf(reader)?.some(fits) === false)
      return this.refusal(path, 'be outside every alternative');
    return (
      firstOf((reader.allOf ?? []) as JsonSchema[], (part) => this.obstacle(part, writer, path)) ??
      (canBe(writer, 'object') ? this.inProperties(reader, writer, path) : undefined) ??
      (canBe(writer, 'array') ? this.inItems(reader, writer, path) : undefined)
    );
  }

  private inProperties(reader: JsonObject, writer: JsonObject, path: string): Obstacle {
    const promised = new Set(requiredOf(writer));
    const missing = requiredOf(reader).find((name) => !promised.has(name));
    if (missing !== undefined) return this.refusal(fieldPath(path, missing), 'be missing');
    const [read, written] = [propertiesOf(reader), propertiesOf(writer)];
    const othersRead = reader.additionalProperties ?? true;
    const isFreeForm = written.size === 0 && read.size === 0;
    const othersWritten = isObject(writer.additionalProperties)
      ? writer.additionalProperties
      : isFreeForm && writer.additionalProperties !== false;
    const inProperty = (name: string): Obstacle =>
      this.obstacle(read.get(name) ?? othersRead, written.get(name) ?? othersWritten, fieldPath(path, name));
    return (
      firstOf([...written.keys(), ...read.keys()], inProperty) ??
      this.obstacle(othersRead, othersWritten, fieldPath(path, '*'))
    );
  }

  private inItems(
    { items: read = true }: JsonObject,
    { items: written = true }: JsonObject,
    path: string,
  ): Obstacle {
    if (!Array.isArray(read) && !Array.isArray(written)) return this.obstacle(read, written, `${path}[]`);
    if (read === true || textOf(read) === textOf(written)) return undefined;
    return this.refusal(path, 'be another tuple');
  }

  /** It admits at least what both do. */
  private narrowed(whole: JsonSchema, partGiven: unknown): JsonSchema {
    const part = this.writing.resolve(partGiven);
    if (whole === false || part === true) return whole;
    if (whole === true || part === false || Object.keys(whole).length === 0) return part;
    this.budget.spend(breadthOf(whole) + breadthOf(part));
    return {
      ...whole,
      ...part,
      properties: Object.fromEntries([...propertiesOf(whole), ...propertiesOf(part)]),
      required: [...requiredOf(whole), ...requiredOf(part)],
    };
  }

  private refusal(path: string, ability: string): string {
    return `${placeOf(path)} can ${ability} in ${this.roles.writer}, but not in ${this.roles.reader}`;
  }
}

function breadthOf(schema: JsonObject): number {
  const values = Array.isArray(schema.enum) ? schema.enum.length : 0;
  return Object.keys(schema).length + propertiesOf(schema).size + requiredOf(schema).length + values;
}

function firstOf<T>(items: readonly T[], obstacleOf: (item: T) => Obstacle): Obstacle {
  for (const item of items) {
    const obstacle = obstacleOf(item);
    if (obstacle !== undefined) return obstacle;
  }
  return undefined;
}
