/** `npm run test:drivers`: runs the tests that take any device on each driver, and prints the counts. */
import { program } from 'commander';
import { standIn } from '../../test/support/stand-in/index.js';
import { drivers, onDriver, type DriverName } from '../setup/named-drivers.js';
import { allTools, installTools } from '../setup/test-tools.js';
import { runAll } from './counts.js';

/** The tests that take their device from `createContext()`. */
const deviceTests = [
  'test/runtime',
  'test/context',
  'test/build/program/programs',
  'test/build/program/compiler',
  'test/build/program/kernel-info',
  'test/features/group/group',
  'test/algorithms/calls',
  'test/algorithms/results.test',
  'test/algorithms/routines/results.test',
];
/** Those among them that choose their own driver. */
const others = '**/runtime/{pipe/*,kernel/check/*,*/{faults,releases,trace,types}.*}';
/** PoCL without fp64 and images, with small work-groups and little local memory. */
const small = 'Small device';
type Choice = DriverName | typeof small;
const usual: Choice[] = ['PoCL 3.1', 'PoCL 7.1', 'Intel CPU', 'Oclgrind', 'rusticl', small];
/** Oclgrind interprets, so it would take minutes over the kernel that keeps a device busy. */
const shorterSpin = { SPIN: '20000' };

program
  .name('npm run test:drivers --')
  .description('With CLHOST_DEVICE set, it tests that device in place of the usual drivers.')
  .argument('[tests...]', 'parts of the paths of test files', deviceTests)
  .option('--quick', 'leave out the slow test files')
  .addOption(program.createOption('--drivers <names...>').choices([...Object.keys(drivers), small]))
  .parse();
const [paths] = program.processedArgs as [string[]];
const tests = [
  ...(program.opts().quick ? ['--project=quick'] : []),
  ...paths,
  `--exclude=${others}`,
];
const device = process.env.CLHOST_DEVICE;
const { drivers: names = device ? [] : usual } = program.opts<{ drivers?: Choice[] }>();
const isPresent = (name: Choice): boolean =>
  drivers[name === small ? 'PoCL 3.1' : name].isPresent();
if (!names.every(isPresent)) installTools(allTools);

await runAll(
  [
    ...(device ? [{ title: device, tests }] : []),
    ...names.filter(isPresent).map((name) => ({
      title: name,
      tests,
      variables: {
        ...(name === small ? standIn('small') : onDriver(name)),
        ...(name === 'Oclgrind' && shorterSpin),
      },
    })),
  ],
  names.filter((name) => !isPresent(name)),
);
