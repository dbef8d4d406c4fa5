import type { VNode } from 'preact';
import { PACE_MS, useApi } from '../api/use-api.ts';
import type { DoctorReport } from '../api/views.ts';
import { Badge, Notice } from '../parts/notice.tsx';
import { Text } from '../parts/text.tsx';

const TONES = { healthy: 'good', note: 'plain', warning: 'warn', critical: 'bad' } as const;

/** What `varve doctor` says. If that cannot be had, the page's own error tells why. */
export function Health(): VNode | null {
  const { data: report, error } = useApi<DoctorReport>('/doctor', { everyMs: PACE_MS.rare });
  if (!report || error) return null;
  return (
    <Notice tone={TONES[report.status]} title={report.summary}>
      {report.findings.map(({ severity, problem, details, remedy }) => (
        <details key={problem} class="finding">
          <summary>
            <Badge tone={TONES[severity]}>{severity}</Badge> <Text of={problem} />
          </summary>
          {[...details, remedy].map((line) => (
            <p key={line}>
              <Text of={line} />
            </p>
          ))}
        </details>
      ))}
    </Notice>
  );
}
