// Stored files have these numbers.
const IS_SPACED = 1;
const WRITES_NULLS = 2;
const ESCAPES_ALL = 4;
const POINTS_WHOLE_DOUBLES = 8;
const DROPS_ZERO_FRACTIONS = 16;
/** The rest is how many spaces a level is indented by, if it has lines. */
const INDENT_UNIT = 32;

const BEYOND_ASCII = /[\u007f-\uffff]/g;

/** The ways in which common writers of JSON differ, so that a record's text can be made again from its values. */
export class JsonStyle {
  private number = 0;
  private colon = ':';
  private comma = ',';
  private indent = '';

  /** A guess. A wrong one only means that the record's bytes are kept too. */
  static of(text: string): number {
    const indent = /^[{[]\n( {1,7})\S/.exec(text)?.[1]?.length ?? 0;
    return (
      (/^[^:]*": |^\[[^,]*, /.test(text) ? IS_SPACED : 0) +
      (/": ?null/.test(text) ? WRITES_NULLS : 0) +
      (/\\u(?!00[01])/.test(text) ? ESCAPES_ALL : 0) +
      (/\d\.0(?:[,}\]\n]|$)/.test(text) ? POINTS_WHOLE_DOUBLES : 0) +
      (/:\d\dZ"/.test(text) ? DROPS_ZERO_FRACTIONS : 0) +
      indent * INDENT_UNIT
    );
  }

  get writesNulls(): boolean {
    return this.has(WRITES_NULLS);
  }

  adopt(number: number): void {
    if (number === this.number) return;
    this.number = number;
    [this.colon, this.comma] = this.has(IS_SPACED) ? [': ', ', '] : [':', ','];
    this.indent = ' '.repeat(Math.floor(number / INDENT_UNIT));
  }

  string(text: string): string {
    const quoted = JSON.stringify(text);
    if (!this.has(ESCAPES_ALL)) return quoted;
    return quoted.replace(BEYOND_ASCII, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  }

  double(value: number): string {
    return Number.isInteger(value) && this.has(POINTS_WHOLE_DOUBLES) ? `${value}.0` : String(value);
  }

  dateTime(micros: bigint): string {
    const rest = ((micros % 1000n) + 1000n) % 1000n;
    const text = new Date(Number((micros - rest) / 1000n)).toISOString();
    if (rest > 0n) return `"${text.slice(0, -1)}${String(rest).padStart(3, '0')}Z"`;
    return `"${this.has(DROPS_ZERO_FRACTIONS) ? text.replace('.000', '') : text}"`;
  }

  member(name: string, text: string | null): string {
    return `${this.string(name)}${this.colon}${text}`;
  }

  enclose(opening: string, parts: readonly string[], closing: string, depth: number): string {
    if (this.indent === '' || parts.length === 0) return `${opening}${parts.join(this.comma)}${closing}`;
    const outer = `\n${this.indent.repeat(depth)}`;
    const inner = `${outer}${this.indent}`;
    return `${opening}${inner}${parts.join(`,${inner}`)}${outer}${closing}`;
  }

  private has(trait: number): boolean {
    return (this.number & trait) !== 0;
  }
}
