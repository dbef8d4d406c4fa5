const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d)?))?$/;

/**
 * What somebody typed, as the API takes a position. A time with no zone is the browser's. What is not understood is
 * passed on, for the broker to refuse in its own words.
 */
export function positionOf(typed: string): string | number {
  if (/^\d{1,15}$/.test(typed)) return Number(typed);
  const [, day, time = '00:00'] = LOCAL_TIME.exec(typed) ?? [];
  const date = new Date(`${day}T${time}`);
  return day === undefined || Number.isNaN(date.getTime()) ? typed : date.toISOString();
}
