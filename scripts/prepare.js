// npm runs this before it packs Varve, and when it installs it from Git. It is JavaScript, since nothing may be installed yet.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// An install with --global hands that on to the install of the clone, which then leaves out the build's tools.
const env = { ...process.env, npm_config_global: 'false', npm_config_location: 'project' };

/** Standard output is npm's own, as for `npm pack --json`. */
function npm(...args) {
  execFileSync('npm', args, { env, stdio: ['ignore', process.stderr, process.stderr] });
}

if (!existsSync('node_modules/typescript')) npm('ci', '--ignore-scripts', '--include=dev');
npm('run', 'build', '--silent');
