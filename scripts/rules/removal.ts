/** One way to take a durability rule out of the code, and the tests that must then fail. */
export interface Removal {
  readonly rule: string;
  readonly what: string;
  readonly file: string;
  /** It must stand in the file exactly once. */
  readonly text: string;
  readonly instead: string;
  /** Parts of the paths of test files, which must not need the built command. */
  readonly tests: readonly string[];
}
