/** The build puts the text of a `.cl` file in the place of its import. */
declare module '*.cl' {
  const text: string;
  export default text;
}
