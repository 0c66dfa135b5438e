import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runNode } from '../support/child.js';
import { writeFiles } from '../support/folders.js';
import { needs } from '../support/prerequisites.js';
import { appTools, deploy, firstRun, imports, projectWith, tool, work, worked } from './project.js';

needs(appTools);

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

test.each(['turbopack', 'webpack'])(
  "Next.js's standalone output, by %s, serves a route that needs child processes",
  { timeout: 400_000 },
  async (bundler) => {
    const project = projectWith({
      'app/api/route.js': `${imports}${work}
        export const dynamic = 'force-dynamic';
        export const GET = async () => new Response(await work({ isolateCompiler: true }));`,
    });
    // The roots are set only because Next.js itself is installed above the project.
    const root = dirname(project);
    const config = {
      output: 'standalone',
      serverExternalPackages: ['clhost'],
      turbopack: { root },
      outputFileTracingRoot: root,
    };
    writeFiles(project, { 'next.config.js': `module.exports = ${JSON.stringify(config)};` });
    const env = { ...firstRun(), NEXT_TELEMETRY_DISABLED: '1', NODE_ENV: 'production' };
    const build = [tool('next/dist/bin/next'), 'build', `--${bundler}`];
    const built = await runNode(build, { cwd: project, env, timeout: 350_000 });
    expect(built, built.stdout + built.stderr).toMatchObject({ code: 0 });

    const cwd = join(deploy(project, ['.next/standalone']), '.next/standalone', basename(project));
    const port = await freePort();
    const server = spawn(process.execPath, ['server.js'], {
      cwd,
      env: { ...process.env, ...env, HOSTNAME: '127.0.0.1', PORT: String(port) },
      stdio: ['ignore', 'ignore', 'inherit'],
    });
    onTestFinished(() => void server.kill('SIGKILL'));
    let response;
    const ask = () => fetch(`http://127.0.0.1:${port}/api`).catch(() => undefined);
    await expect.poll(async () => (response = await ask())).toBeDefined();
    expect(await response.text()).toBe(worked);
  },
);
