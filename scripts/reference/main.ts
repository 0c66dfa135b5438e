/** `npm run reference`: writes docs/api, which is packed but not committed. */
import { inCheckout } from '../setup/checkout.js';
import { generateReference } from './generate.js';

await generateReference(inCheckout('docs/api'));
