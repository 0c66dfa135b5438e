/** The baselines' utility process, which answers the main process and a page's port alike. */
import { filter } from './frames.js';

function serve(port) {
  port.on('message', async ({ data, ports: [another] }) => {
    if (another) serve(another).start();
    else port.postMessage(await filter('invert', data));
  });
  return port;
}

serve(process.parentPort).postMessage('ready');
