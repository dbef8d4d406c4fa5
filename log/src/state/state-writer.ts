/** Takes one batch at a time, to a ledger or to a chain of objects. */
export interface StateWriter {
  readonly id: number;
  /** Whether it has taken as many batches as a new owner should have to read. */
  readonly isLong: boolean;
  /** Set if a batch of changes should go on gathering until it resolves. */
  turn(): Promise<void> | undefined;
  /** Resolves when the batch is durable, and no other owner had opened the bundle before the call. */
  write(batch: Buffer, isSnapshot: boolean): Promise<void>;
  close(): Promise<unknown>;
  /** A write that is under way rejects. */
  abandon(): void;
}
