import { chromiumProgram } from '@varve/testing';
import { type Browser, chromium } from 'playwright-core';

/** They keep it from calling anybody but the server under test. */
const QUIET_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export async function launchBrowser(): Promise<Browser> {
  return chromium.launch({ executablePath: await chromiumProgram(), args: QUIET_FLAGS });
}

/** The address of one of the console's pages. */
export function consoleUrl(
  httpUrl: string,
  page: string,
  params: Readonly<Record<string, string>> = {},
): string {
  return `${httpUrl}/#/${page}?${new URLSearchParams(params)}`;
}
