const ZONE = /(?:^|[,;\s])zone=([^,;\s]+)/;

/** What a client says of itself with `zone=NAME`, alone or between commas, semicolons or spaces. */
export function zoneIn(text: string): string | undefined {
  return ZONE.exec(text)?.[1];
}

/** Bytes of records that have passed between this broker and clients that say they are in another zone. */
export class CrossZoneBytes {
  in = 0;
  out = 0;
  /** This broker's, once it has started. With none, nothing is counted. */
  zone: string | undefined;

  count(direction: 'in' | 'out', clientZone: string | undefined, bytes: number): void {
    if (clientZone === undefined || this.zone === undefined || clientZone === this.zone) return;
    this[direction] += bytes;
  }
}
