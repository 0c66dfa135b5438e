/* global document, createImageBitmap, ImageData */
// With a bundler, this is 'clhost/service/page'.
import { connectService } from './node_modules/clhost/dist/src/service/page.js';

/** @type {import('clhost/service/page').ServiceCaller<typeof import('./gpu.js')>} */
const gpu = connectService();

const [original, result, file, filter, cancel, status] = [
  'original',
  'result',
  'file',
  'filter',
  'cancel',
  'status',
].map((id) => document.getElementById(id));
const brush = original.getContext('2d', { willReadFrequently: true });

function say(text, failed = false) {
  status.textContent = text;
  status.classList.toggle('failed', failed);
}

function drawSample() {
  Object.assign(original, { width: 720, height: 480 });
  const sky = brush.createLinearGradient(0, 0, 0, 400);
  sky.addColorStop(0, '#27408b');
  sky.addColorStop(1, '#ff9e5e');
  brush.fillStyle = sky;
  brush.fillRect(0, 0, 720, 480);
  brush.fillStyle = '#fff0b0';
  brush.arc(480, 230, 80, 0, 2 * Math.PI);
  brush.fill();
  for (let ridge = 0; ridge < 4; ridge++) {
    brush.fillStyle = `hsl(${300 - 40 * ridge} 45% ${48 - 12 * ridge}%)`;
    for (let x = 0; x < 720; x++) {
      const top =
        270 + 50 * ridge + 30 * Math.sin(x / 90 + 2 * ridge) + 8 * Math.sin(x / 23 + ridge);
      brush.fillRect(x, top, 1, 480);
    }
  }
}

let latest;

async function update() {
  latest?.abort();
  const request = (latest = new AbortController());
  const { width, height, data } = brush.getImageData(0, 0, original.width, original.height);
  say('Filtering…');
  cancel.disabled = false;
  const reply = await gpu
    .with({ signal: request.signal })
    .filter(filter.value, { width, height, data })
    .catch((error) => ({ error }));
  if (request !== latest) return;
  cancel.disabled = true;
  if (request.signal.aborted) return say('Cancelled. Choose another filter.');
  if (reply.error) return say(reply.error.message, true);
  Object.assign(result, { width, height });
  result.getContext('2d').putImageData(new ImageData(reply.data, width, height), 0, 0);
  const how = reply.origin === 'compiler' ? 'compiled here' : 'loaded as a binary';
  say(`${width} × ${height} pixels on ${reply.device}. The kernels were ${how}.`);
}

async function open([chosen]) {
  if (!chosen) return;
  const picture = await createImageBitmap(chosen).catch(() => undefined);
  if (!picture) return say(`${chosen.name} is not a picture. Choose a PNG or JPEG file.`, true);
  Object.assign(original, { width: picture.width, height: picture.height });
  brush.drawImage(picture, 0, 0);
  return update();
}

filter.addEventListener('change', update);
cancel.addEventListener('click', () => latest.abort());
file.addEventListener('change', () => open(file.files));
drawSample();
update();
