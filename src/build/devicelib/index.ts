/**
 * Code that clhost adds to a program: `assert`, C's math and complex functions, and the libraries
 * that users register. A program that includes none of them is left exactly as it is.
 */
export { asserts, withAsserts } from './asserts.js';
