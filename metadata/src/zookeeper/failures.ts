import { MetadataError } from '../store.ts';
import { Code } from './requests.ts';

export function unavailable(reason: string): MetadataError {
  return new MetadataError('METADATA_UNAVAILABLE', `ZooKeeper is unavailable: ${reason}`);
}

/** For a request that failed with `code` and certainly wrote nothing. */
export function notServed(code: number): MetadataError {
  return unavailable(describe(code));
}

export function outcomeUnknown(code: number): MetadataError {
  const message = `a commit to ZooKeeper may or may not have been applied: ${describe(code)}`;
  return new MetadataError('METADATA_OUTCOME_UNKNOWN', message);
}

function describe(code: number): string {
  return code === Code.connectionLoss ? 'the connection was lost' : `it answered with error ${code}`;
}
