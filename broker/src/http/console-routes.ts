import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { FastifyInstance } from 'fastify';

const FILES = [
  { path: '/', name: 'index.html', type: 'text/html; charset=utf-8' },
  { path: '/console/app.js', name: 'app.js', type: 'text/javascript; charset=utf-8' },
  { path: '/console/style.css', name: 'style.css', type: 'text/css; charset=utf-8' },
  { path: '/console/icon.svg', name: 'icon.svg', type: 'image/svg+xml' },
];

/** The page can run only its own script, reach only this broker, and turn no text into markup. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cross-origin-opener-policy': 'same-origin',
  // A browser asks each time, so that it sees an upgrade at once.
  'cache-control': 'no-cache',
};

/**
 * The console's files say nothing of the cluster, so they take no token: all else comes through the API. Each is read
 * when it is asked for, and none is kept.
 */
export function addConsoleRoutes(app: FastifyInstance, folder: URL): void {
  for (const { path, name, type } of FILES) {
    app.get(path, { config: { rule: 'open' } }, async (request, reply) => {
      const content = await readFile(new URL(name, folder));
      const etag = `"${createHash('sha256').update(content).digest('base64url')}"`;
      void reply.headers({ ...HEADERS, etag });
      if (request.headers['if-none-match'] === etag) return reply.code(304).send();
      return reply.type(type).send(content);
    });
  }
}
