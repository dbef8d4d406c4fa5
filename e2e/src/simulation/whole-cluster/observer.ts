import type { LedgerRecord } from '@varve/bookie';
import type { Span } from '@varve/log';
import type { Operation } from '@varve/metadata';
import { hasCode, InvariantError } from '@varve/runtime';
import type { LogRecord } from '@varve/runtime/simulated';
import { JOURNAL_FINDINGS } from '../cluster/bookie-signs.ts';
import type { Path } from '../coverage.ts';
import { dataOf } from '../stored-records.ts';
import type { World } from '../world.ts';
import type { Deployment } from './deployment.ts';

export const BUNDLE_PATH = /\/bundles\/\d+$/;
const HEAD_PATH = /^\/partitions\/\d+\/[^/]+$/;
const COMMIT_PATH = /^\/diskless\/commits\/\d+\/\d+$/;
const PAGE_PATH = /^\/partitions\/\d+\/[^/]+\/\d+\/\d+$/;

const LOGGED_PATHS: ReadonlyMap<string, Path> = new Map([
  ...JOURNAL_FINDINGS,
  ['shedding a bundle', 'bundle shed'],
  ['changed the ensemble of a ledger', 'ensemble changed'],
  ["moved a fragment's copy to another bookie", 'copy moved'],
  ['recovering a ledger that needs repair and was not rolled', 'repair fenced a writer'],
  ['cannot compact a partition, and will keep trying', 'compaction failed'],
  ['cannot store diskless writes, and will keep trying', 'diskless writes given up'],
  ['fell behind the commit log, and skipped to its checkpoint', 'broker skipped to a checkpoint'],
  ['fenced a diskless writer that had fallen silent', 'silent writer fenced'],
  ['the bookie is full', 'bookie full'],
  ['the bookie is writable again', 'bookie writable again'],
  ['the file system is full: using the ballast', 'ballast used'],
]);

/** By the reason that a request gives. */
const REPAIRS: readonly [RegExp, Path][] = [
  [/missed/, 'repaired after missed writes'],
  [/recovered/, 'repaired after a recovery'],
  [/damaged entry/, 'repaired after damage'],
  [/journal/, 'repaired after a journal cut'],
  [/new disks/, 'repaired after a wipe'],
  [/stayed away/, 'repaired after a long absence'],
  [/decommissioned/, 'repaired for a decommission'],
  [/zone/, 'repaired for a zone'],
];

interface CompactedList {
  readonly segments: readonly { readonly serial: number }[];
  readonly writing?: object;
}

/** Reads the nodes' commits and logs, to count the paths that they take and to find bugs that they only log. */
export class Observer {
  /** Commits to bundles' records. */
  claims = 0;
  ownerChanges = 0;
  /** By the path of the bundle. */
  private readonly owners = new Map<string, string>();
  /** By the path of the request. */
  private readonly repairReasons = new Map<string, string>();
  /** By the path of the partition: its compacted segments when it began another. */
  private readonly beingCompacted = new Map<string, string>();
  /** By the path of the partition. */
  private readonly lastSegments = new Map<string, Span | undefined>();
  private readonly challenged = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly deployment: Pick<Deployment, 'bookies' | 'brokers'>,
  ) {}

  committing(node: string, operations: readonly Operation[], outcome: Promise<void>): void {
    outcome.then(
      () => {
        for (const operation of operations) this.committed(node, operation);
      },
      (error: unknown) => {
        if (!hasCode(error, 'METADATA_OUTCOME_UNKNOWN')) return;
        this.world.coverage.count('metadata reply lost');
        if (operations.some(({ path }) => COMMIT_PATH.test(path)))
          this.world.coverage.count('commit reply lost');
      },
    );
  }

  readLog(node: string, logs: LogRecord[]): void {
    const { coverage, report } = this.world;
    for (const { message, fields } of logs.splice(0)) {
      const path = LOGGED_PATHS.get(message);
      if (path) coverage.count(path);
      if (message.includes('no copy left')) report('repair', `ledger ${fields.ledgerId} has lost entries`);
      for (let error = fields.err; error instanceof Error; error = error.cause) {
        if (isBug(error)) report('invariant', `${node} logged "${message}": ${error.stack}`);
        if (hasCode(error, 'LEDGER_FENCED')) coverage.count('owner met a fence');
        if (error.message.includes('reach neither')) coverage.count('isolated broker dropped a bundle');
      }
    }
  }

  private committed(node: string, operation: Operation): void {
    const { coverage } = this.world;
    const { kind, path } = operation;
    if (kind === 'delete') {
      if (path.startsWith('/brokers/')) this.challenged.add(path);
      if (COMMIT_PATH.test(path)) coverage.count('commit log trimmed');
      const repair = REPAIRS.find(([reason]) => reason.test(this.repairReasons.get(path) ?? ''));
      if (repair) coverage.count(repair[1]);
    } else if (kind === 'check') {
      return;
    } else if (BUNDLE_PATH.test(path)) {
      this.assigned(node, path, dataOf<{ owner: string }>(operation.value).owner);
    } else if (path.startsWith('/object-deletions/') && operation.value.length > 0) {
      coverage.count(operation.value.includes('againAt') ? 'upload abandoned' : 'object deleted');
    } else if (path === '/diskless/floor' && kind === 'set') {
      coverage.count('checkpoint taken');
    } else if (PAGE_PATH.test(path) && kind === 'set') {
      coverage.count('index page rewritten');
    } else if (HEAD_PATH.test(path) && operation.value.length > 0) {
      this.headWritten(path, operation.value);
      this.noteLastSegment(path, operation.value);
    } else if (path.startsWith('/repairs/')) {
      this.repairReasons.set(path, operation.value.toString());
    } else if (this.challenged.delete(path)) {
      coverage.count('wrong suspicion withdrawn');
    } else if (kind === 'create' && path.startsWith('/ledgers/') && operation.value.length > 0) {
      const [{ ensemble }] = dataOf<LedgerRecord>(operation.value).fragments;
      const dead = this.deployment.bookies.filter(({ process }) => !process.alive).map(({ name }) => name);
      if (ensemble.some(({ name }) => dead.includes(name))) coverage.count('ledger created degraded');
    }
  }

  private headWritten(path: string, value: Buffer): void {
    const { segments = [], writing } = dataOf<{ compacted?: CompactedList }>(value).compacted ?? {};
    const serials = segments.map(({ serial }) => serial).join();
    const before = this.beingCompacted.get(path);
    this.beingCompacted.delete(path);
    if (writing) this.beingCompacted.set(path, serials);
    else if (before !== undefined)
      this.world.coverage.count(
        before === serials ? 'compacted segment abandoned' : 'compacted segment listed',
      );
  }

  private noteLastSegment(path: string, value: Buffer): void {
    const last = dataOf<{ recent?: readonly Span[] }>(value).recent?.at(-1);
    const before = this.lastSegments.get(path);
    this.lastSegments.set(path, last);
    if (last && before && last.firstOffset <= before.firstOffset && last.endOffset > before.endOffset)
      this.world.coverage.count('small segments merged');
  }

  private assigned(node: string, path: string, ownerId: string): void {
    const { coverage } = this.world;
    const formerId = this.owners.get(path);
    this.owners.set(path, ownerId);
    this.claims++;
    if (formerId === undefined || formerId === ownerId) return;
    this.ownerChanges++;
    const former = this.deployment.brokers.find(({ brokerId }) => brokerId === formerId);
    if (former?.name === node) coverage.count('bundle handed over');
    else coverage.count(former?.process.alive ? 'bundle taken from a live owner' : 'bundle taken over');
  }
}

function isBug(error: Error): boolean {
  return [InvariantError, TypeError, RangeError, ReferenceError].some((kind) => error instanceof kind);
}
