// Reductions and scans for GPUs. There are `lines` of `length` entries, each cut into `parts` of `chunk`.
// A team of `width` work-items takes one part of one line, and a work-group has teams for several lines.
// With IS_ACROSS, neighbouring work-items are in different teams, since neighbouring elements are.

typedef struct {
  index_t line, part, begin, end;
  // `step` leads from one member of the team to the next.
  int width, member, step, stage;
  // A team past the last line repeats that, and writes nothing.
  bool is_real;
} team_t;

static inline team_t team_of(index_t group, index_t lines, index_t length, index_t parts, index_t chunk, int width) {
  team_t team;
  team.width = HAS_LINES ? width : GROUP;
  const int shift = 31 - clz(team.width), teams = GROUP >> shift;
  const int number = IS_ACROSS ? ME & (teams - 1) : ME >> shift;
  team.member = IS_ACROSS ? ME >> (31 - clz(teams)) : ME & (team.width - 1);
  team.step = IS_ACROSS ? teams : 1;
  team.stage = number * team.width * ITEMS;
  const index_t block = HAS_LINES ? group / parts : 0, line = block * teams + number;
  team.part = group - block * parts;
  team.is_real = line < lines;
  team.line = team.is_real ? line : lines - 1;
  team.begin = team.part * chunk;
  team.end = team.begin + min(chunk, length - team.begin);
  return team;
}

// Joins the folds of the members before this one, and those of the whole team in `total`.
// The two halves of scratch, of GROUP folds each, take turns as source and target.
static inline fold_t scan_team(const team_t *team, fold_t own, fold_t *total, local fold_t *scratch) {
  int side = 0;
  scratch[ME] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int reach = 1; reach < team->width; reach *= 2) {
    if (team->member >= reach) own = joined(scratch[side + ME - reach * team->step], own);
    side = GROUP - side;
    scratch[side + ME] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  fold_t before = no_entries();
  if (team->member > 0) before = scratch[side + ME - team->step];
  *total = scratch[side + ME + (team->width - 1 - team->member) * team->step];
  barrier(CLK_LOCAL_MEM_FENCE);
  return before;
}

// This member's share of `count` partial folds. Shares follow each other in the members' order.
static inline fold_t share_of(const team_t *team, global const ulong *partials, index_t first, int count) {
  const int each = (count + team->width - 1) / team->width, end = min((team->member + 1) * each, count);
  fold_t own = no_entries();
  for (int k = team->member * each; k < end; k++) own = joined(own, ((global const fold_t *)partials)[first + k]);
  return own;
}

#if SCANS
typedef union { entry_t entry; outcome_t outcome; } slot_t;
#else
typedef union { entry_t entry; } slot_t;
#endif

// Entries pass through the team's `stage`, so that neighbours load neighbouring ones, but each member
// folds a stretch of them. `left` of them exist from `at` on.
static inline fold_t fold_stretch(const team_t *team, OPERANDS, index_t at, int left, local slot_t *stage, uint *faults) {
  const int width = team->width, member = team->member;
  if (left == width * ITEMS) {
    entry_t entries[ITEMS];
    EACH(j) entries[j] = entry_at(OPERAND_NAMES, team->line, at + member + j * width, faults);
    EACH(j) stage[member + j * width].entry = entries[j];
  } else {
    #pragma unroll 4
    for (int k = member; k < left; k += width) stage[k].entry = entry_at(OPERAND_NAMES, team->line, at + k, faults);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  fold_t own = no_entries();
  EACH(j) if (member * ITEMS + j < left) own = with_entry(own, stage[member * ITEMS + j].entry, at + member * ITEMS + j);
  return own;
}

// For an operator that commutes: this member's share of the entries. A batch keeps many loads under way.
static inline fold_t fold_any_order(const team_t *team, OPERANDS, uint *faults) {
  const int width = team->width;
  fold_t total = no_entries();
  index_t at = team->begin + team->member;
  while (at + (ITEMS - 1) * width < team->end) {
    // A fold is put aside now and then, so that a chain of roundings stays short.
    fold_t own = no_entries();
    for (int turn = 0; turn < 8 && at + (ITEMS - 1) * width < team->end; turn++, at += ITEMS * width) {
      entry_t entries[ITEMS];
      EACH(j) entries[j] = entry_at(OPERAND_NAMES, team->line, at + j * width, faults);
      EACH(j) own = with_entry(own, entries[j], at + j * width);
    }
    total = joined(total, own);
  }
  for (; at < team->end; at += 4 * width) {
    entry_t entries[4];
    UNROLLED(j, 4) entries[j] = entry_at(OPERAND_NAMES, team->line, min(at + j * width, team->end - 1), faults);
    UNROLLED(j, 4) if (at + j * width < team->end) total = with_entry(total, entries[j], at + j * width);
  }
  return total;
}

// Folds each part. Given `partials`, it folds those instead: `length` of them for each line.
kernel SIZED void fold(global stored_t *out, const index_t out_at, global ulong *folds,
    global const ulong *partials, const index_t divisor, const index_t lines, const index_t length,
    const index_t parts, const index_t chunk, const int width, OPERANDS) {
  local fold_t scratch[2 * GROUP];
  local slot_t stage[COMMUTES ? 1 : TILE];
  uint faults = 0;
  // The last parts go first, so that a scan may find the first ones still in the cache.
  const team_t team = team_of(get_num_groups(0) - 1 - get_group_id(0), lines, length, parts, chunk, width);
  fold_t own = no_entries(), total;
  if (partials) own = share_of(&team, partials, team.line * length, length);
#if COMMUTES
  else own = fold_any_order(&team, OPERAND_NAMES, &faults);
#endif
  scan_team(&team, own, &total, scratch);
#if !COMMUTES
  const index_t end = partials ? 0 : team.end;
  for (index_t at = team.begin; at < end; at += team.width * ITEMS) {
    const int left = min(end - at, (index_t)(team.width * ITEMS));
    scan_team(&team, fold_stretch(&team, OPERAND_NAMES, at, left, stage + team.stage, &faults), &own, scratch);
    total = joined(total, own);
  }
#endif
  if (team.member == 0 && team.is_real) {
    keep(out + out_at, folds, team.line * parts + team.part, total, divisor, &faults);
  }
#if !SCANS
  REPORT(faults);
#endif
}

#if SCANS
// Goes through each part again, starting from the `partials` of the parts before it.
kernel SIZED void scan(OUTPUTS, global const ulong *partials, const index_t lines, const index_t length,
    const index_t parts, const index_t chunk, const int width, OPERANDS) {
  local fold_t scratch[2 * GROUP];
  local slot_t slots[TILE];
  uint faults = 0;
  const team_t team = team_of(get_group_id(0), lines, length, parts, chunk, width);
  local slot_t *stage = slots + team.stage;
  fold_t carry;
  scan_team(&team, share_of(&team, partials, team.line * parts, team.part), &carry, scratch);
  for (index_t at = team.begin; at < team.end; at += team.width * ITEMS) {
    const int left = min(team.end - at, (index_t)(team.width * ITEMS)), first = team.member * ITEMS;
    fold_t tile;
    const fold_t own = fold_stretch(&team, OPERAND_NAMES, at, left, stage, &faults);
    fold_t before = joined(carry, scan_team(&team, own, &tile, scratch));
    carry = joined(carry, tile);
    EACH(j) if (first + j < left) {
      const entry_t entry = stage[first + j].entry;
      const fold_t after = with_entry(before, entry, at + first + j);
      stage[first + j].outcome = outcome_of(before, entry, after, &faults);
      before = after;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH(j) {
      const int k = team.member + j * team.width;
      if (k < left && team.is_real) emit(OUTPUT_NAMES, OPERAND_NAMES, team.line, at + k, length, stage[k].outcome, &faults);
    }
  }
  REPORT(faults);
}
#endif
