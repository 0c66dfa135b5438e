/** In CommonJS, since only its `require` is at once lazy, synchronous and followed by bundlers. */
export = (): typeof import('@petamoriken/float16') =>
  require('@petamoriken/float16') as typeof import('@petamoriken/float16');
