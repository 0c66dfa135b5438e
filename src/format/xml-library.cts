/** In CommonJS, since only its `require` is at once lazy, synchronous and followed by bundlers. */
export = (): typeof import('fast-xml-parser') =>
  require('fast-xml-parser') as typeof import('fast-xml-parser');
