const CONTROL_URL = process.argv.at(-1);

/** Sends an order to the Vitest suite, which runs the servers. */
export async function order(name, ...lines) {
  const response = await fetch(`${CONTROL_URL}/${name}`, { method: 'POST', body: lines.join('\n') });
  if (response.ok) return response.text();
  throw new Error(`the order ${name} failed: ${await response.text()}`);
}
