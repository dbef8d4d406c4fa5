import type { FastifyRequest } from 'fastify';
import type { Action, Need } from '../../access/rights.ts';
import type { Broker } from '../../broker.ts';
import {
  DEFAULT_NAMESPACE,
  isPrintable,
  MAX_TOPIC_NAME_BYTES,
  type NamespaceName,
  quote,
} from '../../catalog/names.ts';
import type { HistoryEntry } from '../../schemas/schema-records.ts';
import { type Subject, subjectIn } from '../../schemas/subject-names.ts';
import { Subjects } from '../../schemas/subjects.ts';
import { namespaceOf } from '../request.ts';
import type { Params } from '../route-rules.ts';
import { RegistryError } from './refusals.ts';

/** Confluent's number for the version that Pulsar calls 0. */
export const FIRST_VERSION = 1;
const MAX_SUBJECT_BYTES = MAX_TOPIC_NAME_BYTES + '-value'.length;

export type Method = 'GET' | 'POST' | 'PUT' | 'DELETE';
/** An answer is sent as JSON, or as it is if it is a string. */
export type AddRoute = (method: Method, path: string, answer: (call: Call) => Promise<unknown>) => void;

/** One request. A subject comes only with the check of a right, as no route's own rule can tell whose it is. */
export class Call {
  readonly params: Params;
  readonly namespace: NamespaceName;
  readonly subjects: Subjects;

  constructor(
    readonly broker: Broker,
    readonly request: FastifyRequest,
  ) {
    this.params = request.params as Params;
    this.namespace = this.params.tenant === undefined ? DEFAULT_NAMESPACE : namespaceOf(request);
    this.subjects = new Subjects(broker.schemas.store, broker.catalog);
  }

  option(name: string): string | undefined {
    const value = (this.request.query as Record<string, unknown>)[name];
    return typeof value === 'string' ? value : undefined;
  }

  /** Python writes `True`. */
  flag(name: string): boolean {
    return this.option(name)?.toLowerCase() === 'true';
  }

  require(need: Need): Promise<void> {
    return this.broker.access.require(this.request.caller, need);
  }

  mayUse({ place }: Pick<Subject, 'place'>): Promise<boolean> {
    return this.broker.access.allows(this.request.caller, { right: 'use', place });
  }

  /** The one in the path, unless another is named. */
  async subject(right: Action | 'use' | 'administer', name = this.params.subject ?? ''): Promise<Subject> {
    if (!isPrintable(name, MAX_SUBJECT_BYTES) || name.startsWith(':.')) {
      const rule = `it has 1 to ${MAX_SUBJECT_BYTES} bytes, no control characters and no context`;
      throw new RegistryError('INVALID_SUBJECT', `${quote(name)} is not a subject: ${rule}`);
    }
    const subject = subjectIn(this.namespace, name);
    await this.require({ right, place: subject.place });
    return subject;
  }

  /** Oldest first, and never none. */
  async entriesOf(subject: Subject, withDeleted = this.flag('deleted')): Promise<HistoryEntry[]> {
    const entries = await this.subjects.entriesOf(subject, withDeleted);
    if (entries.length > 0) return entries;
    throw new RegistryError('SUBJECT_NOT_FOUND', `there is no subject ${quote(subject.name)}`);
  }

  /** The version in the path. */
  async entryOf(subject: Subject, withDeleted = this.flag('deleted')): Promise<HistoryEntry> {
    const { version = '' } = this.params;
    const isLatest = version === 'latest' || version === '-1';
    if (!isLatest && !/^[1-9]\d{0,9}$/.test(version))
      throw new RegistryError('INVALID_VERSION', `${quote(version)} is not "latest" or a number from 1`);
    const entries = await this.entriesOf(subject, withDeleted);
    const entry = isLatest ? entries.at(-1) : entries.find((each) => numberOf(each) === Number(version));
    if (entry) return entry;
    throw new RegistryError(
      'VERSION_NOT_FOUND',
      `the subject ${quote(subject.name)} has no version ${version}`,
    );
  }

  async idOf(subject: Subject, entry: HistoryEntry): Promise<number> {
    if (entry.id !== undefined) return entry.id;
    this.broker.checkWritable('give an id to a schema');
    return (await this.subjects.giveId({ subject, entry })) ?? schemaNotFound();
  }

  /** The part of a listing that `offset` and `limit` ask for. */
  page<T>(all: readonly T[]): T[] {
    const [offset, limit] = [Number(this.option('offset')), Number(this.option('limit'))];
    return all.slice(Math.max(offset || 0, 0)).slice(0, limit >= 0 ? limit : undefined);
  }
}

export function numberOf({ version }: HistoryEntry): number {
  return version + FIRST_VERSION;
}

export function schemaNotFound(): never {
  throw new RegistryError('SCHEMA_NOT_FOUND', 'there is no such schema');
}
