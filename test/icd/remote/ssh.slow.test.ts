import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { machine } from 'node:os';
import { join } from 'node:path';
import { getDevices } from 'clhost';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { nameOf, parseServer } from '../../../icd/remote/server.js';
import { inUnpacked } from '../../../scripts/setup/unpack.js';
import { folderWith, writeFiles } from '../../support/folders.js';
import { needs } from '../../support/prerequisites.js';
import { inPrivateNetwork } from './network.js';

/** Starts sshd, as a user who has no shell, and `npm run pocld`. Both listen on loopback. */
async function startBoth({ node }, { sshd, libraries, folder }) {
  const { spawn, spawnSync } = node('node:child_process');
  const asNobody = ['--user', '--map-user=65534', '--map-group=65534'];
  const start = (program, args, env?) => {
    const child = spawn(program, args, { stdio: 'ignore', env });
    child.unref();
    return child;
  };
  start('unshare', [...asNobody, sshd, '-D', '-f', `${folder}/sshd_config`], {
    PATH: process.env.PATH,
    LD_LIBRARY_PATH: libraries,
  });
  const pocld = start(process.execPath, [
    '--import',
    'tsx',
    'scripts/remote/serve.ts',
    'localhost',
  ]);
  const listening = () =>
    (String(spawnSync('ss', ['-Hltn']).stdout).match(/\S+:\d+/g) ?? []).sort();
  while (listening().length < 4) await new Promise((resolve) => setTimeout(resolve, 50));
  return { pocld, listening };
}

/** The user's `ssh` knows the server as `Box`. The scenario gets what `startBoth` gives, too. */
function withServer(scenario) {
  const folder = folderWith();
  for (const key of ['host', 'user', 'stranger'])
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(folder, key)]);
  const ssh = execFileSync('sh', ['-c', 'command -v ssh'], { encoding: 'utf8' }).trim();
  writeFiles(folder, {
    sshd_config: `ListenAddress 127.0.0.1:2222
      HostKey ${folder}/host
      AuthorizedKeysFile ${folder}/user.pub
      PidFile none
      StrictModes no
      PasswordAuthentication no\n`,
    known_hosts: `[127.0.0.1]:2222 ${readFileSync(join(folder, 'host.pub'), 'utf8')}`,
    config: `Host Box stranger unknown
        HostName 127.0.0.1
        Port 2222
        User nobody
        LocalForward 127.0.0.1:8080 127.0.0.1:80
      Host unknown
        UserKnownHostsFile /dev/null
      Host stranger
        IdentityFile ${folder}/stranger
      Host * !stranger
        IdentityFile ${folder}/user
      Host *
        UserKnownHostsFile ${folder}/known_hosts
        IdentityAgent none\n`,
    // ssh finds its configuration by the account's home, which no variable moves.
    'bin/ssh': `#!/bin/sh\nexec '${ssh}' -F '${folder}/config' "$@"`,
  });
  chmodSync(join(folder, 'bin/ssh'), 0o755);
  const paths = {
    folder,
    sshd: inUnpacked('sshd', 'usr/sbin/sshd'),
    libraries: inUnpacked('sshd', `usr/lib/${machine()}-linux-gnu`),
  };
  const whole = `async (tools, paths) => (${scenario})({ ...tools, ...(await (${startBoth})(tools, paths)) })`;
  return inPrivateNetwork(whole, paths, { PATH: `${folder}/bin:${process.env.PATH}` });
}

describe('a server behind ssh', () => {
  needs('PoCL 7.1', 'network namespaces', 'ssh', 'sshd');

  test('runs kernels with no port left open here, and is lost cleanly', async () => {
    const outcome = await withServer(
      async ({ createContext, getDevices, listening, pocld, gone }) => {
        const [device] = await getDevices({ servers: ['ssh://Box'] });
        const context = await createContext({ devices: [device] });
        const { kernels } = await context.build(
          'kernel void f(global int *x) { x[get_global_id(0)] += 2; }',
        );
        const x = await context.upload(new Int32Array(1 << 20).fill(5));
        // Long enough for clhost to ask twice whether the server is still there.
        await new Promise((resolve) => setTimeout(resolve, 2500));
        kernels.f({ global: x.length }, x);
        const result = { id: device.id, last: (await x.read()).at(-1), ports: listening() };
        pocld.kill();
        await gone('/pocld');
        const loss = await x.read().catch(({ message }) => message);
        await context.close().catch(() => undefined);
        await gone('Box');
        return { ...result, loss };
      },
    );
    expect(outcome).toEqual({
      id: 'ssh-box:0',
      last: 7,
      ports: ['127.0.0.1:10998', '127.0.0.1:10999', '127.0.0.1:11000', '127.0.0.1:2222'],
      loss: expect.stringContaining('Lost the server ssh://Box'),
    });
  });

  test('leaves no process and no file, whether the application ends or is killed', async () => {
    const outcome = await withServer(async ({ node, gone }) => {
      const outcomes = [];
      for (const ending of ['', "process.kill(process.pid, 'SIGKILL');"]) {
        const application = `const { getDevices } = await import('clhost');
          const [{ id }] = await getDevices({ servers: ['ssh://nobody@127.0.0.1:2222/10998'] });
          const commands = fs.readdirSync('/proc').filter(Number).map((pid) => {
            try { return fs.readFileSync('/proc/' + pid + '/cmdline', 'utf8'); } catch {}
          });
          fs.writeSync(1, id + ' ' + commands.join().match(/.tmp.clhost-ssh-\\w{6}/)); ${ending}`;
        const args = ['--input-type=module', '-e', `import fs from 'node:fs'; ${application}`];
        const { stdout } = node('node:child_process').spawnSync(process.execPath, args);
        const [id, folder] = String(stdout).split(' ');
        await gone(`${folder}/control`);
        outcomes.push([id, folder.startsWith('/tmp/'), node('node:fs').existsSync(folder)]);
      }
      return outcomes;
    });
    expect(outcome).toEqual(Array(2).fill(['ssh-nobody-127-0-0-1-2222:0', true, false]));
  });

  test('says what went wrong, and never asks a question', async () => {
    const messages = await withServer(async ({ getDevices }) => {
      const attempt = (server) =>
        getDevices({ servers: [server] }).catch(({ code, message }) => `${code} ${message}`);
      const servers = ['ssh://stranger', 'ssh://unknown', 'ssh://Box:2223', 'ssh://Box/7000'];
      const messages = await Promise.all(servers.map(attempt));
      process.env.PATH = '/nowhere';
      return [...messages, await attempt('ssh://Box')];
    });
    const reasons = [
      /stranger cannot be reached by ssh .*Permission denied.* without asking/,
      /unknown .*Host key verification failed/,
      /port 2223: Connection refused/,
      /lets ssh in, but pocld .*Connection refused.*npx clhost pocld localhost:7000/,
      /ssh: not found/,
    ];
    expect(messages).toEqual(reasons.map((reason) => expect.stringMatching(reason)));
    for (const message of messages)
      expect(message).toMatch(/^CL_DEVICE_NOT_AVAILABLE The server ssh:/);
  });
});

describe('`clhost pocld`', () => {
  needs('PoCL 7.1', 'network namespaces');

  test("turns off PoCL's unsound optimizations, unless the user has set them", async () => {
    const output = await inPrivateNetwork(({ node }) => {
      const { mkdtempSync, rmSync, writeFileSync } = node('node:fs');
      const folder = mkdtempSync(`${node('node:os').tmpdir()}/clhost-test-`);
      const script = '#!/bin/sh\necho $POCL_PREGION_VALUE_REMAT $POCL_FORCE_PARALLEL_OUTER_LOOP';
      writeFileSync(`${folder}/pocld`, script, { mode: 0o755 });
      process.env.PATH = `${folder}:${process.env.PATH}`;
      process.env.POCL_FORCE_PARALLEL_OUTER_LOOP = '1';
      const serve = ['dist/src/cli/main.js', 'pocld'];
      const { stdout } = node('node:child_process').spawnSync(process.execPath, serve, {
        timeout: 30_000,
      });
      rmSync(folder, { recursive: true });
      return String(stdout);
    });
    expect(output).toBe('0 1\n');
  });

  test('serves beyond loopback only with the flag that says what that means', async () => {
    const outcome = await inPrivateNetwork(async ({ node }) => {
      const { execSync, spawn, spawnSync } = node('node:child_process');
      execSync('ip address add 10.0.9.1/32 dev lo');
      const serve = ['dist/src/cli/main.js', 'pocld'];
      const missing = spawnSync(process.execPath, serve, { timeout: 30_000 });
      process.env.PATH += `:${process.cwd()}/.cache/pocl-7.1/bin`;
      const refusals = ['10.0.9.1', '0.0.0.0:7000'].map((address) => {
        const { status, stderr } = spawnSync(process.execPath, [...serve, address], {
          timeout: 30_000,
        });
        return `${status} ${stderr}`;
      });
      spawn(process.execPath, [...serve, '10.0.9.1', '--let-anyone-run-code'], {
        stdio: 'ignore',
      }).unref();
      const listening = () => String(execSync('ss -Hltn')).match(/\S+:\d+/g) ?? [];
      while (listening().length < 3) await new Promise((resolve) => setTimeout(resolve, 50));
      return {
        missing: `${missing.status} ${missing.stderr}`,
        refusals,
        ports: listening().sort(),
      };
    });
    expect(outcome).toEqual({
      missing: expect.stringMatching(/^1 .*no pocld on PATH. Install/s),
      refusals: Array(2).fill(
        expect.stringMatching(/^1 clhost: Anyone .*ssh:.*--let-anyone-run-code/),
      ),
      ports: ['10.0.9.1:10998', '10.0.9.1:10999', '10.0.9.1:11000'],
    });
  });
});

test.each([
  'ssh://',
  'ssh://-v',
  'ssh://-l@a',
  'ssh://a b',
  'ssh://a;b',
  'ssh://a:0',
  'ssh://a:65536',
  'ssh://a/b',
  'ssh://u:p@a',
])('refuses %s before it starts ssh', async (server) => {
  await expect(getDevices({ servers: [server] })).rejects.toThrow(
    /must be 'ssh:\/\/host'.* but got/,
  );
});

test('reads an address for ssh as it writes one', () => {
  const optional = (arbitrary) => fc.option(arbitrary, { nil: undefined });
  const server = fc.record({
    host: fc.oneof(fc.domain(), fc.constantFrom('Box', '[::1]')),
    port: fc.oneof(fc.constant(10998), fc.integer({ min: 1, max: 65533 })),
    ssh: fc.record({
      user: optional(fc.stringMatching(/^\w[\w.-]*$/)),
      port: optional(fc.integer({ min: 1, max: 65535 })),
    }),
  });
  const property = fc.property(server, (given) => {
    expect(parseServer(` ${nameOf(given)}\r\n`)).toEqual(given);
  });
  fc.assert(property, { seed: 1 });
});
