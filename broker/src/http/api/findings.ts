import type { Finding } from '../../admin/explain/explain.ts';

const WHY_WITHHELD = 'It takes a grant to consume to be told more.';

/** What is said of a subscription can quote messages' keys, so a role that may not read them learns only if it is stuck. */
export function withoutKeys(findings: readonly Finding[]): Finding[] {
  const brief = new Map<string | Finding, Finding>();
  for (const finding of findings) {
    if (finding.subject !== 'subscription') {
      brief.set(finding, finding);
      continue;
    }
    const about = `${finding.partition} ${finding.subscription}`;
    const stuck = finding.stuck || brief.get(about)?.stuck === true;
    brief.set(about, { ...finding, stuck, text: `It is ${stuck ? 'stuck' : 'not stuck'}. ${WHY_WITHHELD}` });
  }
  return [...brief.values()];
}
