import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { useApi } from '../api/use-api.ts';
import type { Plan } from '../api/views.ts';
import { Field } from '../parts/field.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Page } from '../parts/page.tsx';
import { Panel } from '../parts/panel.tsx';
import { useSettled } from '../parts/use-settled.ts';
import { linkTo, type Params, queryOf, routeOf } from '../route.ts';
import { Estimates } from './estimates.tsx';
import { FURTHER, type PlanOption, WORKLOAD } from './options.ts';

const FIRST_WRITE_RATE = '100MB/s';
const MAX_OPTION_LENGTH = 64;
const NOTE =
  'The model of “varve plan”: each storage class, beside Kafka without tiering. An empty field has its default.';

export function PlanPage({ params }: { readonly params: Params }): VNode {
  const [given, setGiven] = useState<Params>({ 'write-rate': FIRST_WRITE_RATE, ...params });
  const query = useSettled(queryOf({ ...given, 'write-rate': given['write-rate'] || FIRST_WRITE_RATE }));
  const answer = useApi<Plan>(`/plan${query}`, { keepsLast: true });
  // The address holds the options, so that a plan can be sent to somebody.
  useEffect(() => history.replaceState(null, '', linkTo('plan') + query), [query]);
  // That raises no event, so one means that a link or the browser's history has brought another plan.
  useEffect(() => {
    const follow = (): void => {
      const route = routeOf(location.hash);
      if (route.page === 'plan') setGiven({ 'write-rate': FIRST_WRITE_RATE, ...route.params });
    };
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);

  const fieldsOf = (options: readonly PlanOption[]): VNode => (
    <div class="field-grid">
      {options.map((option) => (
        <OptionField
          key={option.name}
          option={option}
          value={given[option.name] ?? ''}
          assumed={answer.data?.assumptions[option.name]}
          onValue={(value) => setGiven((before) => ({ ...before, [option.name]: value }))}
        />
      ))}
    </div>
  );
  return (
    <Page title="Plan">
      <Panel title="Workload" note={NOTE}>
        {fieldsOf(WORKLOAD)}
        {Object.entries(FURTHER).map(([title, options]) => (
          <details key={title}>
            <summary>{title}</summary>
            {fieldsOf(options)}
          </details>
        ))}
      </Panel>
      <Loaded answer={answer}>{(plan) => <Estimates plan={plan} />}</Loaded>
    </Page>
  );
}

interface OptionFieldProps {
  readonly option: PlanOption;
  readonly value: string;
  readonly assumed: number | string | undefined;
  onValue(value: string): void;
}

function OptionField({
  option: { label, choices, write = String },
  value,
  assumed,
  onValue,
}: OptionFieldProps): VNode {
  return (
    <Field label={label}>
      {choices ? (
        <select value={value || choices[0]} onChange={(event) => onValue(event.currentTarget.value)}>
          {choices.map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : (
        <input
          value={value}
          placeholder={typeof assumed === 'number' ? write(assumed) : ''}
          maxLength={MAX_OPTION_LENGTH}
          autocomplete="off"
          onInput={(event) => onValue(event.currentTarget.value)}
        />
      )}
    </Field>
  );
}
