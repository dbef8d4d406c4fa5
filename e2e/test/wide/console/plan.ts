import { expect, test } from 'vitest';
import { launchVarve } from '../../../src/varve-process.ts';
import { field, open, region, soon, textOf, visit } from './stage.ts';

test('the calculator draws what the command prints, and says what is wrong with an option', async () => {
  const command = launchVarve([
    'plan',
    '--write-rate',
    '1GB/s',
    '--retention',
    '30d',
    '--price-node',
    '400',
    '--json',
  ]);
  const page = await open('plan', { 'write-rate': '1GB/s' });
  await field(page, 'Retention').fill('30');
  await textOf(page.getByRole('alert')).toContain('give it with a unit');
  await field(page, 'Retention').fill('30d');
  await page.getByText('Prices, in dollars').click();
  await field(page, 'A node, a month').fill('400');

  await command.exited;
  const totalsIf = (readsInZone) =>
    JSON.parse(command.output)
      .estimates.filter((estimate) => estimate.readsInZone === readsInZone)
      .map(({ cost }) => `$${Math.ceil(cost.total).toLocaleString('en-US')}`);
  const totals = () => soon(() => region(page, 'Cost for a month').locator('.bars strong').allTextContents());
  await totals().toEqual(totalsIf(false));
  expect(await region(page, 'Cost by retention').locator('path').count()).toBe(4);

  await page.reload();
  await field(page, 'Consumers read in their own zone').check();
  await totals().toEqual(totalsIf(true));

  await visit(page, 'plan', { 'write-rate': '5MB/s' });
  await soon(() => field(page, 'Write rate').inputValue()).toBe('5MB/s');
});
