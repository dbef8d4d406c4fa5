import type { Catalog } from '../catalog/catalog.ts';
import type { NamespaceName } from '../catalog/names.ts';
import { allEntriesOf, type History, type HistoryEntry } from './schema-records.ts';
import type { Compatibility } from './schema-rules.ts';
import type { SchemaStore } from './schema-store.ts';
import { type Subject, subjectStoredAs } from './subject-names.ts';

export interface SubjectEntry {
  readonly subject: Subject;
  readonly entry: HistoryEntry;
}

/** What only Confluent's clients ask of histories: ids, listings, references and soft deletion. */
export class Subjects {
  constructor(
    private readonly store: SchemaStore,
    private readonly catalog: Pick<Catalog, 'guardNamespace'>,
  ) {}

  async entriesOf({ holder }: Subject, withDeleted: boolean): Promise<HistoryEntry[]> {
    return entriesIn(await this.store.history(holder), withDeleted);
  }

  /** Those that have a version. */
  list(namespace: NamespaceName, withDeleted: boolean): Promise<Subject[]> {
    return this.store.survey(namespace, (key, history) => {
      const subject = subjectStoredAs(namespace, key);
      return subject && entriesIn(history, withDeleted).length > 0 ? [subject] : [];
    });
  }

  /** Nothing unless the id belongs to the namespace. */
  async holderOf(namespace: NamespaceName, id: number): Promise<Subject | undefined> {
    const holder = await this.store.holderOf(namespace, id);
    return holder && subjectStoredAs(namespace, holder.topic);
  }

  /** The versions that refer to any of these. It reads every history of the namespace. */
  referrersOf(
    namespace: NamespaceName,
    targets: readonly HistoryEntry[],
    withDeleted: boolean,
  ): Promise<SubjectEntry[]> {
    const ids = new Set(targets.map(({ id }) => id));
    return this.store.survey(namespace, (key, history) => {
      const subject = subjectStoredAs(namespace, key);
      const entries = entriesIn(history, withDeleted).filter(({ uses }) => uses?.some((id) => ids.has(id)));
      return subject ? entries.map((entry) => ({ subject, entry })) : [];
    });
  }

  /** Gives one to a version that was stored before there were ids. Nothing if it has been deleted for good. */
  async giveId({ subject: { holder }, entry: { fingerprint } }: SubjectEntry): Promise<number | undefined> {
    for (;;) {
      const history = await this.store.history(holder);
      const current = allEntriesOf(history).find((each) => each.fingerprint === fingerprint);
      if (!current || current.id !== undefined) return current?.id;
      const nextWith = (id: number): History => {
        const numbered = (each: HistoryEntry): HistoryEntry =>
          each.fingerprint === fingerprint ? { ...each, id } : each;
        return {
          ...history,
          entries: history.entries.map(numbered),
          deleted: history.deleted?.map(numbered),
        };
      };
      await this.store.replaceWithId(holder, history, nextWith, [await this.catalog.guardNamespace(holder)]);
    }
  }

  /** Their ids go on resolving, and their numbers too. */
  softDelete(subject: Subject, versions: readonly number[]): Promise<void> {
    const isChosen = ({ version }: HistoryEntry): boolean => versions.includes(version);
    return this.edit(subject, ({ entries, deleted = [] }) =>
      entries.some(isChosen)
        ? {
            entries: entries.filter((each) => !isChosen(each)),
            deleted: [...deleted, ...entries.filter(isChosen)],
          }
        : undefined,
    );
  }

  purge({ holder }: Subject, versions: readonly number[]): Promise<void> {
    return this.store.clear(holder, { keepNumbering: true, only: versions });
  }

  setCompatibility(subject: Subject, compatibility: Compatibility | undefined): Promise<void> {
    return this.edit(subject, (history) =>
      history.compatibility === compatibility ? undefined : { compatibility },
    );
  }

  /** @param changesTo gives nothing once there is nothing to change */
  private async edit(
    { holder }: Subject,
    changesTo: (history: History) => Partial<History> | undefined,
  ): Promise<void> {
    for (;;) {
      const history = await this.store.history(holder);
      const changes = changesTo(history);
      if (!changes) return;
      const guard = await this.catalog.guardNamespace(holder);
      if (await this.store.replace(holder, history, { ...history, ...changes }, [guard])) return;
    }
  }
}

function entriesIn(history: History, withDeleted: boolean): HistoryEntry[] {
  return withDeleted ? allEntriesOf(history) : history.entries;
}
