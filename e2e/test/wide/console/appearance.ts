import { describe, expect, test } from 'vitest';
import { field, open, soon, textOf, visit } from './stage.ts';

/** WCAG's, of an `rgb(…)`. */
function luminanceOf(colour) {
  const [red, green, blue] = colour
    .match(/[\d.]+/g)
    .map((channel) => ((channel / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

async function luminanceOfVariable(page, name) {
  const colourOf = (variable) => {
    document.head.style.color = `var(--${variable})`;
    return getComputedStyle(document.head).color;
  };
  return luminanceOf(await page.evaluate(colourOf, name));
}

describe('appearance', () => {
  test('the theme follows the system until one is chosen, and text stands out in both', async () => {
    const page = await open('nowhere');
    for (const colorScheme of ['light', 'dark']) {
      await page.emulateMedia({ colorScheme });
      const ground = await luminanceOfVariable(page, 'ground');
      expect(ground > 0.5).toBe(colorScheme === 'light');
      for (const name of ['ink', 'quiet', 'accent', 'good', 'warn', 'bad']) {
        const pair = [ground + 0.05, (await luminanceOfVariable(page, name)) + 0.05];
        expect(Math.max(...pair) / Math.min(...pair), `${name} in ${colorScheme}`).toBeGreaterThan(4.5);
      }
    }
    await field(page, 'Theme').selectOption('Light');
    await page.reload();
    await soon(() => field(page, 'Theme').inputValue()).toBe('light');
    expect(await luminanceOfVariable(page, 'ground')).toBeGreaterThan(0.5);
  });

  test("the keyboard reaches the sections with its focus in sight, and a phone's width is enough", async () => {
    const page = await open('nowhere');
    await page.setViewportSize({ width: 380, height: 700 });
    await textOf(page.locator('h1:focus')).toBe('No such page');
    for (let step = 0; step < 3; step++) await page.keyboard.press('Shift+Tab');
    await textOf(page.locator(':focus')).toBe('Plan');
    expect(await page.locator(':focus').evaluate((focused) => getComputedStyle(focused).outlineStyle)).toBe(
      'solid',
    );
    await page.keyboard.press('Enter');
    await textOf(page.locator('h1:focus')).toBe('Plan');
    await visit(page, 'cluster');
    await page.getByRole('table', { name: 'Bookies' }).waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(380);
  });
});
