/** `npm run pocld`: installs PoCL's server from conda-forge if need be. With an address, it is then `clhost pocld`. */
import { pocldCommand } from '../../src/cli/pocld.js';
import { hasConda, inConda, installWithConda, registerCondaPocl } from '../setup/conda.js';

const command = pocldCommand(inConda('pocl-7.1', 'bin/pocld')).name('npm run pocld --');

function install(): void {
  if (!hasConda('pocl-7.1') && !installWithConda('pocl-7.1'))
    command.error('Could not install pocld from conda-forge. That needs micromamba or conda.');
  registerCondaPocl('pocl-7.1');
  console.error(
    `Clients need this PoCL: CLHOST_DRIVER_PATHS=${inConda('pocl-7.1', 'lib/libpocl.so.2')}`,
  );
}

if (process.argv.length > 2) {
  await command
    .hook('preAction', install)
    .parseAsync()
    .catch((error: unknown) => command.error((error as Error).message));
} else {
  install();
  console.error('To serve: npm run pocld -- localhost');
}
