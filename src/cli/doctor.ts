import { inspect } from 'node:util';
import { Command } from 'commander';
import prettyBytes from 'pretty-bytes';
import { diagnose, type DeviceDiagnosis, type Diagnosis, type DriverDiagnosis } from '../index.js';

const verdicts: Readonly<Record<DeviceDiagnosis['status'], string>> = {
  works: 'ran a kernel',
  'no-compiler': 'took data, but has no compiler to try a kernel with',
  unavailable: 'is not available',
  failed: 'FAILED',
};

const indented = (lines: readonly string[]): string[] =>
  lines.map((line) => line.replace(/^/gm, '  '));

function section(title: string, lines: readonly string[]): string[] {
  return [title, ...indented(lines.length > 0 ? lines : ['none']), ''];
}

function driverLines(driver: DriverDiagnosis, defaultDevice: string | null): string[] {
  const { name, status, source, library, details } = driver;
  const devices = driver.devices.map(({ id, name, type, driverVersion, status }) => {
    const facts = [type, `driver ${driverVersion}`, ...(id === defaultDevice ? ['default'] : [])];
    return `${id}  ${name} (${facts.join(', ')}) ${verdicts[status]}`;
  });
  const origin = library ? `${library}, from ${source}` : source;
  return [`${name}: ${status}`, ...indented([origin, ...details, ...devices])];
}

function format(diagnosis: Diagnosis): string {
  const { drivers, defaultDevice, library, settings, variables, problems, healthy } = diagnosis;
  const stored =
    library && `${library.programs} programs, ${prettyBytes(library.bytes, { binary: true })}`;
  return [
    `Node ${process.version} on ${process.platform} ${process.arch}\n`,
    ...section(
      'Drivers',
      drivers.flatMap((driver) => driverLines(driver, defaultDevice)),
    ),
    ...section('Program library', library ? [`${library.root} (${String(stored)})`] : []),
    ...section(
      'Settings',
      Object.entries(settings)
        .filter(([, value]) => value !== undefined)
        .map(([name, value]) => `${name}: ${inspect(value)}`),
    ),
    ...section(
      'Variables',
      Object.entries(variables).map((pair) => pair.join('=')),
    ),
    ...section(
      'Problems',
      problems.flatMap(({ subject, reason, fix }) => [
        subject,
        ...indented([reason, `Fix: ${fix}`]),
      ]),
    ),
    healthy ? `Ready: applications get ${String(defaultDevice)}.` : 'Not ready: see the problems.',
  ].join('\n');
}

async function doctor({ json }: { readonly json?: boolean }): Promise<void> {
  const diagnosis = await diagnose();
  console.log(json ? JSON.stringify(diagnosis, null, 2) : format(diagnosis));
  if (!diagnosis.healthy) process.exitCode = 1;
}

export function doctorCommand(): Command {
  return new Command('doctor')
    .description('try every driver and device, and say how to fix what is wrong')
    .option('--json', 'print the diagnosis as JSON')
    .addHelpText(
      'after',
      '\nThe exit status is 1 unless an application would get a device that works.',
    )
    .action(doctor);
}
