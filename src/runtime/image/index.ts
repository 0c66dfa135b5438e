/**
 * OpenCL images and samplers. An image keeps every rule of a buffer: its commands take effect in call
 * order, its transfers take the same routes, and it is freed in the same ways. An image on a buffer
 * shares that buffer's bytes and order. Sizes, formats and regions are checked before a driver sees them.
 */
export { createImage, imageFormats, startImageUpload } from './create.js';
export { DeviceImage } from './image.js';
export { sampler, Sampler } from './sampler.js';
