kernel SIZED void scatter(global cell_t *cells, const long cells_at, const index_t first,
    const index_t length, const index_t chunk, OPERANDS, BINNING) {
  uint faults = 0;
  EACH_BINNED(read_values(OPERAND_NAMES, k), cells[cells_at + bin] = value)
  REPORT(faults);
}
