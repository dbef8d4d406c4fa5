import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, createAdmin } from '@varve/client';
import { eventually } from '@varve/testing';
import { afterAll, beforeAll, expect } from 'vitest';
import { Standalone } from '../../src/standalone.ts';
import { VARVE } from '../../src/varve-process.ts';

/** The built command, while it runs. */
class Run {
  chunks = [];
  stderr = '';

  constructor(args, env) {
    const options = { env: { ...process.env, ...env }, timeout: 60_000, killSignal: 'SIGKILL' };
    this.child = spawn(process.execPath, [VARVE, ...args], options);
    this.child.stdout.on('data', (chunk) => this.chunks.push(chunk));
    this.child.stderr.on('data', (chunk) => {
      this.stderr += chunk;
    });
    // A command that fails stops reading.
    this.child.stdin.on('error', () => {});
    this.ended = once(this.child, 'close').then(([code]) => ({
      code,
      stdout: this.stdout,
      stderr: this.stderr,
    }));
  }

  get bytes() {
    return Buffer.concat(this.chunks);
  }

  get stdout() {
    return this.bytes.toString();
  }
}

/** A user at a shell, with a standalone server. A command is words with spaces between, or a list of them. */
class Terminal {
  start(command, env = {}) {
    const args = typeof command === 'string' ? command.split(' ') : command;
    return new Run(args, { VARVE_URL: this.server.httpUrl, ...env });
  }

  run(command, { input = '', env } = {}) {
    const run = this.start(command, env);
    run.child.stdin.end(input);
    return run.ended;
  }

  async ok(command, options) {
    const { code, stdout, stderr } = await this.run(command, options);
    expect({ command, code, stderr }).toEqual({ command, code: 0, stderr: '' });
    return stdout;
  }

  async json(command, options) {
    return JSON.parse(await this.ok(`${command} --json`, options));
  }

  async fails(command, code, complaint, options) {
    const outcome = await this.run(command, options);
    expect(outcome.stderr).toMatch(/^varve: \P{Cc}+\n$/u);
    expect(outcome.stderr).toMatch(complaint);
    expect({ code: outcome.code, stdout: outcome.stdout }).toEqual({ code, stdout: '' });
  }

  /** In one batch, where the topic has one partition. */
  async publish(topic, messages, options) {
    await using producer = await this.client.producer(topic, options);
    await producer.sendAll(messages.map((each) => (each.value === undefined ? { value: each } : each)));
  }

  async stored(topic) {
    return (await this.admin.topics.read(topic)).messages;
  }

  untilConsuming(topic) {
    const hasConsumer = ({ partitions }) => partitions.every(({ consumers }) => consumers.length > 0);
    const subscriptions = () => this.admin.subscriptions.list(topic).catch(() => []);
    return eventually(async () => (await subscriptions()).some(hasConsumer), 'the command to attach');
  }
}

export function useTerminal() {
  const terminal = new Terminal();
  beforeAll(async () => {
    terminal.server = await Standalone.start({ args: ['--max-message-bytes', '64KiB'] });
    terminal.admin = createAdmin(terminal.server.httpUrl);
    terminal.client = await connect(terminal.server.pulsarUrl, { onWarning: () => {} });
  });
  afterAll(async () => {
    await terminal.client?.close();
    await terminal.server?.kill();
  });
  return terminal;
}
