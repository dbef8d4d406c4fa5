import { quote } from '../../catalog/names.ts';
import type { HistoryEntry } from '../../schemas/schema-records.ts';
import type { Subject } from '../../schemas/subject-names.ts';
import { type AddRoute, type Call, numberOf } from './call.ts';
import { RegistryError } from './refusals.ts';

/** Deletion has two steps, in this order: soft, and then with `permanent=true`. */
export function addDeletionRoutes(route: AddRoute): void {
  route('DELETE', '/subjects/:subject', async (call) => {
    const subject = await call.subject('administer');
    const all = await call.entriesOf(subject, true);
    const live = await call.subjects.entriesOf(subject, false);
    const what = `the subject ${quote(subject.name)}`;
    const isPermanent = call.flag('permanent');
    if (isPermanent && live.length > 0) throw new RegistryError('SUBJECT_NOT_SOFT_DELETED', notYet(what));
    if (!isPermanent && live.length === 0) throw new RegistryError('SUBJECT_SOFT_DELETED', already(what));
    const doomed = isPermanent ? all : live;
    await remove(call, subject, doomed);
    return doomed.map(numberOf);
  });

  route('DELETE', '/subjects/:subject/versions/:version', async (call) => {
    const subject = await call.subject('administer');
    const isPermanent = call.flag('permanent');
    const entry = await call.entryOf(subject, isPermanent || /^\d/.test(call.params.version ?? ''));
    const isLive = (await call.subjects.entriesOf(subject, false)).some(
      ({ version }) => version === entry.version,
    );
    const what = `version ${numberOf(entry)} of ${quote(subject.name)}`;
    if (isPermanent && isLive) throw new RegistryError('VERSION_NOT_SOFT_DELETED', notYet(what));
    if (!isPermanent && !isLive) throw new RegistryError('VERSION_SOFT_DELETED', already(what));
    await remove(call, subject, [entry]);
    return numberOf(entry);
  });
}

async function remove(call: Call, subject: Subject, doomed: readonly HistoryEntry[]): Promise<void> {
  const { broker, namespace, subjects } = call;
  broker.checkWritable('delete schemas');
  const isPermanent = call.flag('permanent');
  const versions = doomed.map(({ version }) => version);
  // A soft-deleted schema is still read by its id, and its references with it.
  const referrer = (await subjects.referrersOf(namespace, doomed, isPermanent)).find(
    (each) => each.subject.name !== subject.name || !versions.includes(each.entry.version),
  );
  if (referrer) {
    const who = `version ${numberOf(referrer.entry)} of ${quote(referrer.subject.name)}`;
    throw new RegistryError('REFERENCE_EXISTS', `${who} refers to it; delete that first`);
  }
  await (isPermanent ? subjects.purge(subject, versions) : subjects.softDelete(subject, versions));
}

function notYet(what: string): string {
  return `${what} must be soft-deleted before it is deleted permanently`;
}

function already(what: string): string {
  return `${what} is soft-deleted already; add permanent=true to delete it for good`;
}
